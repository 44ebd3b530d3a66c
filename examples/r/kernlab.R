# Judge a model of kernlab's ksvm(). Run this file with Rscript, or source() it for the function.
library(kernlab)

# x and y are the data of the fit, as a numeric matrix and a factor or a numeric vector.
# Further arguments go to `cvxsvm check`. It prints the report, and returns TRUE for a pass.
check_kernlab <- function(model, x, y, ...) {
  files <- replicate(2, tempfile())
  on.exit(unlink(files))
  listed <- function(values) paste(sprintf("%.17g", values), collapse = ",")
  # By default kernlab standardises the columns, and the targets of a regression too.
  x <- as.matrix(x)
  s <- scaling(model)
  if (any(s$scaled)) x[, s$scaled] <- scale(x[, s$scaled], s$x.scale[[1]], s$x.scale[[2]])
  if (!is.null(s$y.scale)) y <- scale(y, s$y.scale[[1]], s$y.scale[[2]])
  writeLines(apply(cbind(as.numeric(y), x), 1, listed), files[1])

  # It counts rows from 1, and its b is subtracted. The later class of a pair is +1, as for cvxsvm.
  parts <- mapply(
    function(coef, rows, b) sprintf('"coef": [%s], "support": [%s], "b": %s', listed(coef), listed(rows - 1), listed(-b)),
    if (is.factor(y)) coef(model) else list(coef(model)),
    if (is.factor(y)) alphaindex(model) else list(alphaindex(model)),
    b(model)
  )
  if (length(parts) > 1) {
    pairs <- sprintf('{"classes": [%s], %s}', combn(nlevels(y), 2, listed), parts)
    parts <- sprintf('"pairs": [%s]', paste(pairs, collapse = ","))
  }
  writeLines(sprintf("{%s}", parts), files[2])

  k <- kpar(kernelf(model)) # The default sigma comes from a random sample, so read it here.
  kernel <- switch(class(kernelf(model))[1],
    rbfkernel = sprintf("rbf(%.17g)", k$sigma),
    polykernel = sprintf("poly(%d, %.17g, %.17g)", k$degree, k$scale, k$offset),
    vanillakernel = "linear",
    stop("this recipe reads the kernels rbfdot, polydot and vanilladot")
  )
  problem <- switch(type(model),
    "C-svc" = "--model=svc",
    "eps-svr" = c("--model=svr", sprintf("--epsilon=%.17g", param(model)$epsilon)),
    stop("this recipe reads the types C-svc and eps-svr")
  )
  options <- c(problem, "-C", listed(param(model)$C), "--kernel", kernel, "--label=first", "--no-header", ...)
  status <- system2("cvxsvm", shQuote(c("check", files, options)))
  if (status > 1) stop("cvxsvm could not judge this model")
  status == 0
}

if (sys.nframe() == 0) {
  x <- as.matrix(iris[, 1:4])
  stopifnot(check_kernlab(ksvm(x, iris$Species), x, iris$Species))
}
