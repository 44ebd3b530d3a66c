"""`cvxsvm check` on the model file of another library."""

from argparse import Namespace

from cvxsvm.adapters import Training, read_model
from cvxsvm.adapters.adapter import MissingSettingError
from cvxsvm.adapters.judging import judge
from cvxsvm.adapters.models import members_of
from cvxsvm.checking.marks import Marks
from cvxsvm.cli.kernel_option import PARAMETERS, kernel_from
from cvxsvm.cli.outcome import Outcome
from cvxsvm.cli.parser import flag, given
from cvxsvm.cli.pictures import answer_panels, require_drawable
from cvxsvm.cli.problem_options import dataset_from, weights_from
from cvxsvm.io import Dataset, FileError
from cvxsvm.io.model_file import ModelFile
from cvxsvm.problems import MODELS, Problem

_DESCRIPTIONS = ("model", "loss", "intercept", "intercept_scaling")


def run(args: Namespace, file: ModelFile, marks: Marks) -> Outcome:
    model = read_model(file)
    # Sparse rows can be widened to the model, if the file does not show their last columns.
    data = dataset_from(args, model.task, prefer_dense=False)
    settings = given(args, "C", "nu", "epsilon") | weights_from(args, data)
    # These describe the problem, unless the model lists them as options that it does not store.
    offered = given(args, *_DESCRIPTIONS) | {"zero_based": data.zero_based}
    settings |= {name: offered.get(name) for name in getattr(model, "options", ())}
    weights = settings.pop("sample_weight", None)
    try:
        members = members_of(model, Training(data.X, data.y, weights, None, settings))
    except MissingSettingError as error:
        flags = " and ".join(map(flag, error.names))
        cause = f"a model file does not store {' or '.join(error.names)}. Give {flags} as trained."
        raise FileError(args.answer, f"{cause} {error.fits}".rstrip()) from None
    reading = members[0].reading
    if given(args, *_DESCRIPTIONS, "kernel", *PARAMETERS):
        _require_as_stored(args, data, problem=reading.parts[0].problem)
    scheme = "one-vs-one" if len(reading.parts[0].labels) == 2 else "one-vs-rest"
    if args.scheme is not None and (
        model.task != "classification" or (len(reading.parts) > 1 and args.scheme != scheme)
    ):
        raise FileError(args.answer, f"it is not {args.scheme}. Leave --scheme out.")
    require_drawable(args.plot, sum(len(member.reading.parts) for member in members))
    report = judge(members, marks, **given(args, "n_jobs"))
    return Outcome(
        kind="report",
        result=report,
        ok=report.ok,
        data=data,
        panels=lambda: answer_panels(*reading.claims()[0]),
    )


def _require_as_stored(args: Namespace, data: Dataset, problem: Problem) -> None:
    """An option that the file contradicts must not be passed over."""
    stated = given(args, *_DESCRIPTIONS)
    if given(args, "kernel", *PARAMETERS):
        stated["kernel"] = kernel_from(args, data.X, type(problem.kernel).__name__, problem.kernel)
    model = next(name for name, kind in MODELS.items() if type(problem) is kind)
    for name, value in stated.items():
        if (stored := model if name == "model" else getattr(problem, name)) != value:
            raise FileError(
                args.answer,
                f"its {name} is {stored}, but the options say {value}. Leave those options out, "
                "or train again.",
            )
