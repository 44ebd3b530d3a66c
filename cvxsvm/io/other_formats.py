"""Formats that are not read, known by how a file starts, so that a refusal can name them."""

import re

_AS_CSV = "Open it with {} and save it as CSV text."
_JSON_START = r"^[ \t]*\{\s*\""

# How the text starts, what it then is, and the cure.
_ANY_TEXT = [
    (r"version https://git-lfs", "a Git LFS pointer", "Fetch the file itself with git lfs pull."),
    (r"(?i:<!doctype html|<html)", "a web page", "Download the file itself, not its page."),
    (r"\{\\rtf", "rich text (RTF)", "Save it as plain text."),
]
_NOT_DATA = [
    (r"(?i:(?:%[^\n]*\n\s*)*@relation\s)", "ARFF", _AS_CSV.format("scipy.io.arff.loadarff")),
    (r"%%MatrixMarket", "Matrix Market text", _AS_CSV.format("scipy.io.mmread")),
    (r"<\?xml", "XML", _AS_CSV.format("pandas.read_xml")),
    (r"\[\s*[\[{]|\{\s*\"", "JSON", _AS_CSV.format("pandas.read_json")),
    (r"(?:svm|solver)_type \w+\n", "a trained model", "Give the training data in its place."),
    (r"```", "Markdown", "Delete the lines of ``` around the data."),
]
_NOT_JSON = [
    (
        rf"(?s:.*?)^[ \t]*```(?s:.*?){_JSON_START}",
        "JSON in a Markdown fence",
        "Keep the JSON alone.",
    ),
    (
        rf"(?://|/\*|#)(?s:.*?){_JSON_START}|\{{(?s:.*?)(?:^|[\s,])(?://|/\*|#)",
        "JSON with comments",
        "JSON has none, so delete them.",
    ),
    (r"\{\s*'", "a Python dict", "Write it with json.dump, which uses double quotes."),
    (r"\{\s*\w+\s*:", "a JavaScript object", "Write it with JSON.stringify."),
    (
        rf"[^{{\[](?s:.*?){_JSON_START}",
        "JSON after other text",
        "Keep the JSON alone, and send any log to standard error.",
    ),
    (r"(?:---\s+)?(?:alpha|coef|w|b|decision):\s", "YAML", "Write the answer as JSON."),
]
_BINARY = {
    b"PK\x03\x04": "a ZIP archive, as workbooks and .npz files are",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook",
    b"\x93NUMPY": "a NumPy file",
    b"\x89HDF": "an HDF5 file",
    b"MATLAB": "a MATLAB file",
    b"PAR1": "a Parquet table",
    b"SQLite": "an SQLite database",
    b"%PDF": "a PDF document",
    **dict.fromkeys((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"), "a pickle"),
}
_HEAD = 4000  # Characters. Formats make themselves known well before this.


def other_than_data(text: str) -> str | None:
    """What this text is and how to convert it, if it is known not to be a table."""
    return _named(text, _ANY_TEXT + _NOT_DATA)


def other_than_json(text: str) -> str | None:
    """The same for text that did not parse as JSON, and may have been meant as an answer."""
    return _named(text, _ANY_TEXT + _NOT_JSON)


def other_than_text(head: bytes) -> str | None:
    kind = next((kind for start, kind in _BINARY.items() if head.startswith(start)), None)
    return kind and f"this is {kind}, which is not read. Save its contents as CSV or JSON text."


def _named(text: str, formats: list[tuple[str, str, str]]) -> str | None:
    head = text[:_HEAD].lstrip()
    for start, kind, cure in formats:
        if re.match(start, head, re.MULTILINE):
            return f"this is {kind}, which is not read. {cure}"
    return None
