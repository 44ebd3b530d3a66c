"""The examples that end each command's --help. The tests run them."""

_STATUS = "exit status: 0 certified or passed; 1 refuted or not certified; 2 bad input"

# By command: what each example does, and its arguments.
EXAMPLES = {
    "": {
        "see a primal and a dual agree, with no file needed": "demo",
        "find a certified optimum": "solve train.svm --kernel rbf -C 10",
        "judge another library's model": "check train.svm train.model -C 4",
        "test a solver in any language": "test -- ./solver",
        "@FILE stands for the options in FILE": "solve train.svm @options.txt",
    },
    "demo": {
        "print the comparison": "demo",
        "draw it too": "demo --plot demo.png",
    },
    "solve": {
        "a Gaussian kernel": "solve train.svm --kernel rbf --gamma 0.5 -C 10",
        "regression on a table, as JSON": "solve houses.csv --label price --model svr --json",
        "keep the solution and its proof": "solve train.svm --save solution.json",
    },
    "compare": {
        "is the linear SVM's optimum unique?": "compare train.svm",
        "a kernel given as a formula": "compare train.svm --kernel 'rbf(0.5) + linear'",
    },
    "verify": {
        "after: cvxsvm solve train.svm --save solution.json": "verify solution.json",
    },
    "check": {
        "after: svm-train -c 4 train.svm train.model": "check train.svm train.model -C 4",
        "an answer that should be accurate to 1e-8": "check train.svm answer.json --strict",
    },
    "test": {
        "a C-SVC solver with the linear and the Gaussian kernel": "test -- ./solver",
        "one that is linear and takes no weights": (
            "test --kernels linear --no-sample-weight --no-class-weight -- ./solver"
        ),
        "in CI": "test --expected-failures known.txt --junit report.xml -- ./solver",
        "reduce a failure to a few rows": "test --only overlap-rbf --shrink -- ./solver",
    },
    "catalogue": {
        "the problems of every model and kernel": "catalogue problems",
        "one problem, to debug a solver on": "catalogue one --only overlap-rbf",
    },
    "consistency": {
        "a quick run of the seven built-in machines": "consistency --sizes 50 100 --repeats 2",
        "one kernel, with a picture": "consistency --kernel rbf --sizes 50 100 --plot risk.png",
    },
}


def epilog(command: str) -> str:
    examples = (f"  # {does}\n  cvxsvm {words}\n" for does, words in EXAMPLES[command].items())
    return f"examples:\n{''.join(examples)}\n{_STATUS}"
