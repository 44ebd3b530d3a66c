"""The JSON answer format, in which a solver in any language hands in its answer."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import flint
import numpy as np

from cvxsvm._util.display import plain
from cvxsvm._util.limits import MAX_FEATURES
from cvxsvm.certificate.certify import HIGHEST_BITS
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.other_formats import other_than_json
from cvxsvm.io.text import FileError, FilePath, quoted, read_text, write_text
from cvxsvm.problems import Answer, HasAnswer, as_answer
from cvxsvm.problems.answer import PARTS, Exact, sparse_from

JSON_VERSION = 1

_FORMATS = ("cvxsvm-answer", "cvxsvm-solution")  # What `cvxsvm solve --json` prints is an answer.


# Other keys are ignored. These are refused, or a misnamed part would go untested.
_MISNAMED = {
    **{part: part for part in PARTS},
    **dict.fromkeys(("alphas", "multipliers"), "alpha"),
    **dict.fromkeys(("coefs", "coefficients", "dual_coef", "sv_coef"), "coef"),
    **dict.fromkeys(("weight", "weights"), "w"),
    **dict.fromkeys(("bias", "intercept", "offset"), "b"),
    **dict.fromkeys(("indices", "sv_indices", "support_indices"), "support"),
    **dict.fromkeys(("sv", "svs", "supportvectors", "vectors"), "support_vectors"),
    **dict.fromkeys(
        ("decisions", "decision_values", "decisionvalues", "decision_function", "dec_values"),
        "decision",
    ),
}


def write_answer(path: FilePath, answer: Any) -> None:
    """Write an answer as JSON. Every float is read back exactly.

    Args:
        path: the file to write.
        answer: an `Answer` or a solution. For several classes, a solution or a dict of answers as
            `read_answer` returns it.
    """
    answer = getattr(answer, "answers", answer)
    body = _parts_document(answer) if isinstance(answer, Mapping) else as_answer(answer).to_dict()
    document = {"format": _FORMATS[0], "version": JSON_VERSION} | body
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def _parts_document(answers: Mapping[Any, HasAnswer]) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for key, answer in answers.items():
        group, name = ("pairs", "classes") if isinstance(key, tuple) else ("against_rest", "class")
        document.setdefault(group, []).append({name: plain(key), **as_answer(answer).to_dict()})
    return document


def read_answer(path: FilePath) -> Any:
    """Read a JSON object with any of the parts of an `Answer`, and return that `Answer`.

    A file for several classes gives a dict of answers, which `check` takes for a
    `MulticlassProblem`. Its keys are pairs of labels, or against the rest single labels.

    Args:
        path: the file to read.
    """
    return parse_answers(path, read_text(path))


def parse_answers(path: FilePath, text: str) -> Answer | dict[Any, Answer]:
    """As `read_answer`, for text that has been read."""
    document = parse_document(path, text)
    if not (groups := [it for it in ("pairs", "against_rest") if it in document]):
        return answer_in(path, document)
    answers = {}
    # A solution of ours sums up its parts in "b" and "support".
    summary = ("b", "support") * ("certified" in document)
    for key in document:
        if _MISNAMED.get(key.lower().strip("_ ")) and key not in summary:
            cause = f'{quoted(key)} would go untested beside "{groups[0]}". Give each part its own.'
            raise FileError(path, cause)
    for group in groups:
        entries: Any = document[group]
        for entry in entries if isinstance(entries, list) and entries else [{}]:
            if (key := _key(path, group, entry)) in answers:
                raise FileError(path, f'"{group}" has two answers for {quoted(str(key))}.')
            answers[key] = answer_in(path, {k: it for k, it in entry.items() if k != "class"})
    return answers


def _key(path: FilePath, group: str, entry: Any) -> Any:
    match group, entry:
        case "pairs", {"classes": [str() | float() | bool(), str() | float() | bool()] as labels}:
            return tuple(labels)
        case "against_rest", {"class": str() | float() | bool() as label}:
            return label
    named = '"classes": [1, 2]' if group == "pairs" else '"class": 1'
    example = f'{{"{group}": [{{{named}, "alpha": [...], "b": 0}}, ...]}}'
    raise FileError(path, f"each part of the answer must name its classes, as in {example}.")


def parse_answer(path: FilePath, text: str) -> Answer:
    return answer_in(path, parse_document(path, text))


def parse_document(
    path: FilePath, text: str, formats: tuple[str, ...] = _FORMATS
) -> dict[str, Any]:
    """The object in a JSON file, once its format and version are known to be ours."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise FileError(path, f"the key {quoted(key)} occurs twice. Keep one.")
        return dict(pairs)

    try:
        document = json.loads(text, object_pairs_hook=without_repeats, parse_int=float)
    except json.JSONDecodeError as error:
        cause = f"this is not valid JSON, or it is cut short ({error.msg}: column {error.colno})."
        raise FileError(path, other_than_json(text) or cause, error.lineno) from None
    except RecursionError:
        raise FileError(path, "the JSON is nested too deeply to be an answer.") from None
    if not isinstance(document, dict):
        raise FileError(path, 'expected a JSON object, such as {"alpha": [0.5, 0.5], "b": 0}.')
    if (kind := document.get("format", _FORMATS[0])) not in formats:
        raise FileError(path, f'its format is {quoted(str(kind))}, not "{formats[0]}".')
    version = str(document.get("version", JSON_VERSION)).removesuffix(".0")
    if version != str(JSON_VERSION):
        cause = f"its version is {quoted(version)}; this cvxsvm reads version {JSON_VERSION}."
        raise FileError(path, cause)
    return document


def answer_in(path: FilePath, document: dict[str, Any]) -> Answer:
    for key in document:
        part = _MISNAMED.get(key.lower().strip("_ "))
        if part is not None and document.get(part) is None and key != part:
            raise FileError(path, f'{quoted(key)} is not part of an answer. Is it "{part}"?')
    _require_b_tested(path, document)
    given = {part: document[part] for part in PARTS if document.get(part) is not None}
    if not given.keys() & {"alpha", "coef", "w", "decision"}:
        cause = 'an answer needs at least one of "alpha", "coef" and "w", or else "decision".'
        raise FileError(path, cause)
    try:
        exact = None if document.get("exact") is None else _exact(document["exact"])
        return Answer(**{part: _numbers(value, part) for part, value in given.items()}, exact=exact)
    except InvalidProblemError as error:
        raise FileError(path, str(error)) from None


def _require_b_tested(path: FilePath, document: dict[str, Any]) -> None:
    """b may be left out, but not lost: as a null, or under a name that is not known."""
    # A solution of ours has null for the parts that its model lacks.
    numbers = ("b",) if "certificate" in document else ("b", "rho", "epsilon", "decision")
    for key in numbers:
        if key in document and document[key] is None:
            cause = f'"{key}" is null, which is how many programs write NaN.'
            raise FileError(path, f"{cause} Give its value, or leave the key out.")
    if "b" not in document and document.get("decision") is None:  # Which holds b too.
        for key, value in document.items():
            match value:
                case float() | [float()] | [[float()]] | None if key not in (*PARTS, "version"):
                    raise FileError(
                        path,
                        f'there is no "b", but there is {quoted(key)}, which is not part of an '
                        'answer. If that is the intercept, call it "b", with f = Σ coef·k + b. If '
                        'not, remove it or give "b" too.',
                    )


def _exact(given: Any) -> Exact:
    def fraction(text: Any) -> Any:
        if not (isinstance(text, str) and re.fullmatch(r"-?[0-9]+(/[1-9][0-9]*)?", text)):
            raise InvalidProblemError('"exact" must hold fractions as text, such as "-1/3".')
        return flint.fmpq(text)

    match given:
        case {
            "coef": list(coef),
            "b": _,
            "bits": float(bits),
            "tol": float(tol),
            "f_tol": float() | None,
        } if 53 <= bits <= HIGHEST_BITS:
            others = {
                name: fraction(given[name]) for name in ("b", "rho", "epsilon") if name in given
            }
            fractions = np.fromiter(map(fraction, coef), object)
            return Exact(coef=fractions, **others, bits=int(bits), tol=tol, f_tol=given["f_tol"])
    raise InvalidProblemError('"exact" is not as cvxsvm writes it. Leave it out.')


def _numbers(value: Any, part: str, depth: int = 0) -> Any:
    """Numbers, in a list or a matrix of one row or column. Text stands for what JSON lacks."""
    if isinstance(value, float):
        return value
    if isinstance(value, dict) and part in ("support_vectors", "w") and depth == 0:
        with suppress(LookupError, TypeError, ValueError, OverflowError):
            table = sparse_from(value)
            if table.shape[1] <= MAX_FEATURES and (part != "w" or table.shape[0] == 1):
                return table
        raise InvalidProblemError(
            f'"{part}" is an object, but not a sparse table: {{"columns": 9, "rows": [[[column, '
            "value], ...], ...]}, with columns counted from 0."
        )
    if isinstance(value, list) and depth < 2:
        return [_numbers(item, part, depth + 1) for item in value]
    if isinstance(value, str):
        if ratio := re.fullmatch(r"(-?[0-9]{1,300})/([1-9][0-9]{0,299})", value):
            return int(ratio[1]) / int(ratio[2])
        if re.fullmatch(r"(?ai)[-+]?(nan|inf|infinity|[0-9]+(\.[0-9]*)?(e[-+]?[0-9]+)?)", value):
            return float(value)
    shown = "a list or an object" if isinstance(value, list | dict) else json.dumps(value)[:40]
    raise InvalidProblemError(f'"{part}" holds {shown} where a number belongs.')
