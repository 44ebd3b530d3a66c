"""The XML, YAML and JSON that OpenCV's FileStorage writes, as a tree of dicts, lists and text.

Only the parsers' events are used, so no entity, alias or tag is ever acted on. A list of numbers
becomes one string, as it is in the XML.
"""

import re
from dataclasses import dataclass
from typing import Any
from xml.parsers import expat

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.limits import require_extra, require_memory
from cvxsvm.io.text import FileError, FilePath, quoted

_DEEPEST = 12  # Levels. A model has six.
_BYTES_A_CHARACTER = 40  # Of the tree, at worst.
_SPECIAL = re.compile(r"(?i)\.(?=inf|nan)")  # OpenCV writes .Inf and .Nan.
_FOREIGN = re.compile(r"[^ -~\s]|_")  # Python would read "1_0", and digits of other scripts.


@dataclass(frozen=True, eq=False)
class Node:
    """A place in the tree. Each accessor raises an error that names it."""

    path: FilePath
    name: str
    value: Any

    def error(self, cause: str) -> FileError:
        return FileError(self.path, f"{self.name or 'the model'} {cause}")

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def __getitem__(self, key: str) -> Node:
        if key not in self:
            raise self.error(f"has no {key}. The file may be cut short.")
        return Node(self.path, f"{self.name}.{key}".lstrip("."), self.value[key])

    def items(self, count: int) -> list[Node]:
        found = len(self.value) if isinstance(self.value, list) else 0
        if found != count:
            raise self.error(f"has {found:,} entries, where {count:,} are needed.")
        return [Node(self.path, f"{self.name}[{k}]", it) for k, it in enumerate(self.value)]

    def text(self) -> str:
        if "data" in self:  # A matrix.
            return self["data"].text()
        if not isinstance(self.value, str):
            raise self.error("holds further entries, where plain values are needed.")
        return self.value

    def choice(self, choices: Any) -> str:
        if (word := self.text().strip().strip('"')) not in choices:
            raise self.error(f"is {quoted(word)}, not one of {', '.join(choices)}.")
        return word

    def numbers(self, count: int, finite: bool = True) -> Vector:
        if "$base64$" in (text := self.text()):
            raise self.error("is in base64, which is not read. Save the model without it.")
        if len(words := _SPECIAL.sub("", text).split(maxsplit=count)) != count:
            amount = "more" if len(words) > count else f"{len(words):,}"
            raise self.error(f"needs {count:,} values, but has {amount}.")
        try:
            values = np.array(words, float)
            if _FOREIGN.search(text) or (finite and not np.isfinite(values).all()):
                raise ValueError
        except ValueError:
            raise self.error(f"needs finite numbers, not {quoted(' '.join(words))}.") from None
        return values

    def number(self) -> float:
        return float(self.numbers(1)[0])

    def integers(self, count: int, least: int, most: int = 2**31 - 1) -> list[int]:
        values = self.numbers(count)
        if (bad := (values != np.floor(values)) | (values < least) | (values > most)).any():
            raise self.error(f"needs whole numbers from {least} to {most}, not {values[bad][0]:g}.")
        return values.astype(int).tolist()

    def integer(self, least: int) -> int:
        return self.integers(1, least)[0]


def parse_storage(path: FilePath, text: str) -> Any:
    require_memory(_BYTES_A_CHARACTER * len(text), "Reading this model", "Use a smaller one.")
    return _from_xml(path, text) if re.match(r"\s*<", text) else _from_yaml(path, text)


def _from_xml(path: FilePath, text: str) -> Any:
    parser, blank = expat.ParserCreate("utf-8"), text[: text.index("<")]
    stack: list[tuple[list[tuple[str, Any]], list[str]]] = [([], [])]  # Children, and own text.

    def error(cause: str) -> FileError:
        return FileError(path, cause, parser.CurrentLineNumber + blank.count("\n"))

    def start(tag: str, attributes: Any) -> None:
        if len(stack) > _DEEPEST:
            raise error("this is nested more deeply than any OpenCV model.")
        stack.append(([], []))

    def end(tag: str) -> None:
        children, pieces = stack.pop()
        value: Any = dict(children) or "".join(pieces)
        if children and value.keys() == {"_"}:
            value = [child for _, child in children]
        elif children and len(value) < len(children):
            raise error(f"{quoted(tag)} has an entry twice.")
        stack[-1][0].append((tag, value))

    def doctype(*declaration: Any) -> None:
        raise error("it has a DOCTYPE, which OpenCV never writes. Entities are not expanded.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda piece: stack[-1][1].append(piece)
    parser.StartDoctypeDeclHandler = doctype
    try:
        parser.Parse(text.removeprefix(blank), True)
    except expat.ExpatError as fault:
        raise error(f"the XML is damaged or cut short: {expat.ErrorString(fault.code)}.") from None
    return stack[0][0][0][1]


class _Values(str):
    """A list of plain values. Unlike one value, it does not merge with its neighbours."""


def _from_yaml(path: FilePath, text: str) -> Any:
    require_extra("yaml", "opencv", "Reading OpenCV's YAML and JSON files")
    import yaml

    # Two of OpenCV's habits are not YAML: "%YAML:1.0", and "{ key:value }" with no space.
    text = re.sub(r"\A((?:\s+|#.*)*+)%YAML.*", r"\1", text)
    text = re.sub(r"\b(epsilon|iterations):(?=\S)", r"\1: ", text)
    stack: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            if isinstance(event, yaml.ScalarEvent):
                stack[-1].append(event.value)
                continue
            line = event.start_mark.line + 1
            if isinstance(event, yaml.AliasEvent):
                raise FileError(path, "it has an alias, which OpenCV never writes.", line)
            if isinstance(event, yaml.CollectionStartEvent):
                if len(stack) > _DEEPEST:
                    raise FileError(path, "this is nested more deeply than any OpenCV model.", line)
                stack.append([])
            elif isinstance(event, yaml.SequenceEndEvent):
                items = stack.pop()
                stack[-1].append(
                    _Values(" ".join(items)) if {*map(type, items)} <= {str} else items
                )
            elif isinstance(event, yaml.MappingEndEvent):
                items = stack.pop()
                entries = dict(zip(map(str, items[::2]), items[1::2], strict=True))
                if 2 * len(entries) < len(items):
                    raise FileError(path, "the block that ends here has an entry twice.", line)
                stack[-1].append(entries)
    except yaml.YAMLError as fault:
        mark, cause = getattr(fault, "problem_mark", None), getattr(fault, "problem", None)
        cause = f"the file is damaged or cut short: {cause or 'it has a control character'}."
        raise FileError(path, cause, mark and mark.line + 1) from None
    return stack[0][0] if len(stack[0]) == 1 else stack[0]
