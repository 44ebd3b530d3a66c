# Judge a model of e1071's svm(). Run this file with Rscript, or source() it for the function.
library(e1071)

# x and y are the data of the fit, as a numeric matrix and a factor or a numeric vector.
# Further arguments go to `cvxsvm check`. It prints the report, and returns TRUE for a pass.
check_e1071 <- function(model, x, y = NULL, ...) {
  files <- replicate(4, tempfile())
  on.exit(unlink(files))
  # By default e1071 standardises the columns, and the targets of a regression too.
  x <- as.matrix(x)
  if (any(model$scaled)) x[, model$scaled] <- scale(x[, model$scaled], model$x.scale[[1]], model$x.scale[[2]])
  if (!is.null(model$y.scale)) y <- scale(y, model$y.scale[[1]], model$y.scale[[2]])
  # The model file is LIBSVM's. Its labels are the codes 1, 2, ... of the factor.
  rows <- cbind(if (is.null(y)) 1 else as.numeric(y), x)
  writeLines(apply(rows, 1, function(row) paste(sprintf("%.17g", row), collapse = ",")), files[1])
  write.svm(model, svm.file = files[2], scale.file = files[3], yscale.file = files[4])
  given <- c(C = model$cost, nu = model$nu, epsilon = model$epsilon)
  used <- list("C", "nu", "nu", c("C", "epsilon"), c("C", "nu"))[[model$type + 1]]
  options <- c(sprintf("--%s=%.17g", used, given[used]), "--label=first", "--no-header", ...)
  status <- system2("cvxsvm", shQuote(c("check", files[1:2], options)))
  if (status > 1) stop("cvxsvm could not judge this model")
  status == 0
}

if (sys.nframe() == 0) {
  x <- iris[, 1:4]
  stopifnot(check_e1071(svm(x, iris$Species), x, iris$Species))
}
