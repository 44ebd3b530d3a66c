"""The commands and their options. An option that is not given is None, never a second default."""

import argparse
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from cvxsvm import __version__
from cvxsvm.cli.examples import epilog
from cvxsvm.errors import InvalidProblemError

MODELS = ("svc", "nu-svc", "svr", "nu-svr", "one-class")

_KERNEL_HELP = (
    "linear (default), poly, rbf, laplacian, sigmoid, exponential, vovk, strong-fourier, "
    "weak-fourier, chi-squared, intersection, precomputed; or a formula such as "
    "'rbf(0.5) + 2 * poly(degree=2)'"
)
_TEST_HELP = """\
Run a solver in any language on the catalogue of test problems.

COMMAND is run once for each problem, with a folder as its last argument:
  data.svm      the rows, as "label index:value ...", with indices from 1
  problem.json  the settings: "C", "kernel", "rows", "columns" and so on
  weights.txt   a weight for each row, if "weighted" is true
It must print one JSON object, such as {"alpha": [0.5, 0, 0.5], "b": -2}, and
exit with status 0. Anything else that it has to say goes to standard error."""
_QUOTED_OR_COMMENT = re.compile(r"""("[^"]*"|'[^']*')|(?<!\S)#.*""")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(allow_abbrev=False, formatter_class=formatter, **options)
        # argparse would take the values in `--coef0 -1e-3` and `--class-weight -1=2` for options.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        raise InvalidProblemError(f"{message}. See {self.prog} --help.")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="cvxsvm",
        description="The SVM solver that other SVM solvers are tested against.",
        epilog=epilog(""),
    )
    parser.add_argument("--version", action="version", version=f"cvxsvm {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, **more: Any) -> argparse.ArgumentParser:
        more.setdefault("description", summary)
        return commands.add_parser(name, help=summary, epilog=epilog(name), **more)

    _add_output(command("demo", "compare primal and dual on a built-in case with many optima"))

    for name, summary in (
        ("solve", "find the certified optimum"),
        ("compare", "solve the primal and the dual apart, compare them, and test uniqueness"),
    ):
        solving = command(name, summary)
        _add_data(solving)
        _add_problem(solving)
        group = solving.add_argument_group("solving")
        group.add_argument("--tol", type=float, help="to prove the optimal value to (default 1e-8)")
        group.add_argument("--f-tol", type=float, help="to prove f and w to (default 1e-6)")
        group.add_argument("--time-limit", type=float, metavar="SECONDS", help="when to give up")
        if name == "solve":
            group.add_argument("--save", metavar="FILE", help="also write a file for `verify`")
        _add_output(solving)

    verify = command("verify", "check a saved solution's bounds again, with none of our other code")
    verify.add_argument("file", metavar="FILE", help="from solution.save or from solve --save")

    check = command("check", "judge another solver's model or answer, and say what is wrong")
    _add_data(check)
    check.add_argument(
        "answer",
        metavar="MODEL",
        help="a LIBSVM, LIBLINEAR, OpenCV or ONNX model file, or a JSON answer",
    )
    _add_problem(check)
    _add_marks(check)
    check.add_argument(
        "--jobs",
        dest="n_jobs",
        type=int,
        metavar="N",
        help="judge a model's sub-problems in N processes; -1 uses every core",
    )
    _add_output(check)

    summary = "run a solver in any language on the catalogue of test problems"
    usage = "%(prog)s [options] -- COMMAND [ARGUMENT ...]"
    _add_test(command("test", summary, description=_TEST_HELP, usage=usage))

    catalogue = command("catalogue", "write test problems and their certified answers as files")
    catalogue.add_argument("folder", metavar="FOLDER", help="it is created if need be")
    _add_filters(catalogue, everything=True)
    _add_output(catalogue, plot=False)

    _add_experiment(command("consistency", "train at growing n, and show the excess risk"))
    return parser


def parse(argv: Sequence[str]) -> argparse.Namespace:
    words = with_option_files(argv)
    # Without --, a solver's own -h would print our help and exit with 0, which says "passed".
    if words[:1] == ["test"] and "--" not in words and words[1:] not in (["-h"], ["--help"]):
        raise InvalidProblemError(
            "put -- before the solver's command, as in: cvxsvm test -- ./solver. "
            "See cvxsvm test --help."
        )
    return build_parser().parse_args(words)


def _add_test(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", nargs="+", metavar="COMMAND", help="is run without a shell")
    _add_filters(parser, everything=False)
    add = parser.add_argument_group("running").add_argument
    add("--timeout", type=float, metavar="SECONDS", help="for each problem (default 30)")
    add("--expected-failures", metavar="FILE", help="a name, and perhaps a reason, on each line")
    add(
        "--shrink",
        nargs="?",
        const="",
        metavar="FOLDER",
        help="reduce one failure of each cause to a few rows; also write those to FOLDER, if given",
    )
    _add_marks(parser)
    _add_output(parser, plot=False).add_argument(
        "--junit", metavar="FILE", help="also write JUnit XML, for a CI server"
    )


def _add_filters(parser: argparse.ArgumentParser, everything: bool) -> None:
    about = "Several values are separated by spaces or commas."
    add = parser.add_argument_group("what the solver supports", about).add_argument
    lists: dict[str, Any] = {"action": "extend", "nargs": "+", "metavar": "NAME"}
    for name, usual, others in (
        ("--models", "svc", "nu-svc, svr, nu-svr, one-class"),
        ("--kernels", "linear, rbf", "poly, precomputed"),
        ("--losses", "hinge", "squared_hinge"),
        ("--intercepts", "free", "none, penalized"),
    ):
        add(name, **lists, help=f"{usual}, {others} (default: {'all' if everything else usual})")
    for name, usual_too, text in (
        ("--sample-weight", True, "problems with a weight for each row"),
        ("--class-weight", True, "problems with a weight for each class"),
        ("--hard-margin", everything, "problems with C = inf"),
        ("--stress", everything, "extremes that established libraries also fail"),
        ("--everything", everything, "open each filter above that is not given"),
        ("--sparse", False, "problems in which most values are 0"),
    ):
        text += f" (default: {'yes' if usual_too else 'no'})"
        add(name, action=argparse.BooleanOptionalAction, help=text)
    add("--labels", **lists, help="signs (-1 and 1), numbers (default: signs)")
    schemes = "add several classes: one-vs-one (if none is named), one-vs-rest"
    add("--multiclass", action="extend", nargs="*", metavar="SCHEME", help=schemes)
    add("--exclude", **lists, help="leave these problems out")
    add("--only", **lists, help="take these problems alone, whatever the other filters say")


def filters_from(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `catalogue`."""
    filters = given(args, "sample_weight", "class_weight", "hard_margin", "stress", "everything")
    lists = ("models", "kernels", "losses", "intercepts", "labels", "multiclass", "exclude", "only")
    for name, values in given(args, *lists).items():
        filters[name] = " ".join(values).replace(",", " ").split()
    return filters | given(args, "sparse") | ({"multiclass": True} if args.multiclass == [] else {})


def _add_marks(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("pass marks")
    for name, text in (
        ("--kkt-tol", "for the backward error (default 2e-3)"),
        ("--f-tol", "for the error in f (default 1e-2); an answer must meet one of these two"),
        ("--gap-tol", "for the relative gap too; or, if only w is given, for the objective alone"),
    ):
        group.add_argument(name, type=float, metavar="TOL", help=text)
    group.add_argument("--strict", action="store_true", help="both marks 1e-8, and b must be given")


def _add_experiment(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--distribution",
        metavar="NAME",
        help="disc (default), checkerboard, ramp, or a .py file to run, which sets `distribution`",
    )
    add("--noise", type=float, help="the chance that a label is flipped (default 0.1)")
    add("--sizes", type=int, nargs="+", metavar="N", help="default 50 100 ... 3200")
    add("--repeats", type=int, help="samples at each size (default 5)")
    add("--seed", type=int, help="default 0")
    add("--beta", type=float, help="of the schedule c·n^(β−1) (default: 0.9 of its limit)")
    add("--c", type=float, help="of the schedule (default 100)")
    _add_kernel(parser, "try this kernel alone, in place of the seven built-in machines")
    _add_output(parser)


def _add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", help="svmlight/LIBSVM text or CSV; may be .gz, .bz2 or .xz"
    )
    group = parser.add_argument_group(
        "reading DATA", "A COLUMN is a name, a number from 1, 'first' or 'last'."
    )
    add = group.add_argument
    add("--label", metavar="COLUMN", help="the label column, or 'none' (default: found)")
    add("--ignore", metavar="COLUMN", action="append", help="leave a column out; repeatable")
    add("--one-hot", metavar="COLUMN", action="append", help="encode categories; repeatable")
    add("--header", action=argparse.BooleanOptionalAction, help="is the first row a header?")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, '.' or ','")
    add("--encoding", metavar="NAME", help="default utf-8")
    add("--zero-based", action="store_true", default=None, help="svmlight indices count from 0")
    add("--n-features", type=int, metavar="N", help="the width of svmlight data")


def _add_problem(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the problem").add_argument
    add("--model", choices=MODELS, help="default svc")
    add("-C", "--C", "-c", type=float, help="the cost (default 1); inf is the hard margin")
    add("--nu", type=float, help="for nu-svc, nu-svr and one-class (default 0.5)")
    add("--epsilon", type=float, help="the tube of svr (default 0.1)")
    add("--loss", choices=("hinge", "squared_hinge"), help="default hinge")
    add("--intercept", choices=("free", "none", "penalized"), help="default free")
    add("--intercept-scaling", type=float, metavar="B", help="of a penalized intercept")
    add("--scheme", choices=("one-vs-one", "one-vs-rest"), help="default one-vs-one")
    add("--weights", metavar="FILE", help="sample weights, one a line")
    add("--class-weight", metavar="LABEL=W", action="append", help="repeatable; or 'balanced'")
    _add_kernel(parser, _KERNEL_HELP)


def _add_kernel(parser: argparse.ArgumentParser, kernel_help: str) -> None:
    add = parser.add_argument_group("the kernel").add_argument
    add("--kernel", help=kernel_help)
    add("--gamma", help="a number, 'scale' (default) or 'auto', as in scikit-learn")
    add("--degree", type=int, help="of poly (default 3)")
    add("--coef0", type=float, help="of poly and sigmoid (default 0)")
    add("--alpha", type=float, help="of vovk (default 1)")
    add("--q", type=float, help="of strong-fourier (default 0.5) and weak-fourier (default 1)")


def _add_output(parser: argparse.ArgumentParser, plot: bool = True) -> Any:
    group = parser.add_argument_group("output")
    add = group.add_argument
    add("--json", action="store_true", help="print JSON instead of the report")
    parser.set_defaults(plot=None)
    if plot:
        add("--plot", metavar="FILE", help="also draw a picture: .png, .svg or .pdf")
    return group


def given(args: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the named options that the user gave. The library's defaults fill in the rest."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def flag(name: str) -> str:
    return "-C" if name == "C" else "--" + name.replace("_", "-")


def with_option_files(argv: Sequence[str]) -> list[str]:
    arguments: list[str] = []
    for argument in argv:
        ours = "--" not in arguments  # What follows is another program's, or a file's name.
        names_options = ours and argument.startswith("@") and not os.path.exists(argument)
        arguments += _options_in(argument[1:]) if names_options else [argument]
    return arguments


def _options_in(path: str) -> Iterator[str]:
    """Its words, which may be quoted. A file of weights is looked for beside it."""
    from cvxsvm.io.text import FileError, read_text  # Loads NumPy, which --help should not.

    lexer = shlex.shlex(_QUOTED_OR_COMMENT.sub(r"\1", read_text(path)), posix=True)
    # A backslash belongs to a Windows path, and a # inside a word to that word.
    lexer.whitespace_split, lexer.escape, lexer.commenters = True, "", ""
    try:
        words = iter(list(lexer))
    except ValueError as error:
        raise FileError(path, f"{error}.") from None
    for word in words:
        option, joined, value = word.partition("=")
        if option == "--weights":
            name = value if joined else next(words, "")
            word = f"{option}={os.path.join(os.path.dirname(path), name)}"
        yield word
