"""The SVM in an ONNX graph: that node, the steps before it, and the way to the output.

The graph is never run. A few operators that scale or project rows are computed here, in float64.
"""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Matrix
from cvxsvm._util.limits import require_extra, require_memory
from cvxsvm.io.text import FileError, FilePath, quoted

MACHINES = ("SVMClassifier", "SVMRegressor", "LinearClassifier", "LinearRegressor")

_LARGEST_FILE = 2**31  # Bytes: the limit of protobuf itself.
_BYTES_A_BYTE = 10  # In memory, of a real model.
_MOST_NODES = 10**6  # skl2onnx writes about ten for each pair of classes.
_MOST_STEPS = 100
_FLOAT, _DOUBLE, _INT64, _STRING = 1, 11, 7, 8  # ONNX's numbers for these types.
_REARRANGING = ("Identity", "Reshape", "Flatten", "ZipMap")  # They change no value.
_ARITHMETIC = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}


@dataclass(frozen=True, eq=False)
class Node:
    """Each accessor raises an error that names the attribute."""

    path: FilePath
    proto: Any

    @property
    def operator(self) -> str:
        return str(self.proto.op_type)

    def error(self, cause: str) -> FileError:
        return FileError(self.path, f"its {quoted(self.operator)} node {cause}")

    def get(self, name: str, field: str, default: Any = ()) -> Any:
        found = [getattr(it, field) for it in self.proto.attribute if it.name == name]
        if len(found) > 1:
            raise self.error(f"has {name} twice.")
        return found[0] if found else default

    def word(self, name: str, default: str) -> str:
        return self.get(name, "s", default.encode()).decode(errors="replace")

    @np.errstate(invalid="ignore")  # A signalling NaN is a NaN like any other.
    def floats(self, name: str, count: int | None = None) -> Any:
        values = np.array(self.get(name, "floats"), float)
        if count is not None and values.size != count:
            raise self.error(f"has {values.size:,} {name}, where {count:,} are needed.")
        return values


@dataclass(frozen=True, eq=False)
class Step:
    """X becomes `operator(X, constant)`."""

    operator: str
    constant: Any

    @np.errstate(all="ignore")  # What is not finite is refused afterwards.
    def apply(self, X: Matrix, size: Matrix) -> tuple[Matrix, Matrix]:
        """`size` is the sum of the sizes of the terms of X, to which its rounding is relative."""
        if self.operator == "MatMul":
            require_memory(16 * len(X) * self.constant.shape[1], "This graph", "Use fewer rows.")
            return X @ self.constant, size @ np.abs(self.constant)
        function = _ARITHMETIC[self.operator]
        growth = np.add if self.operator == "Sub" else function
        return function(X, self.constant), growth(size, np.abs(self.constant))

    def fits(self, width: int) -> bool:
        shape = np.shape(self.constant)
        if self.operator == "MatMul":
            return len(shape) == 2 and shape[0] == width
        return shape in ((), (1,), (1, 1), (width,), (1, width))


@dataclass(frozen=True, eq=False)
class Graph:
    machine: Node
    steps: list[Step]
    width: int | None  # Of the input, if the graph says.
    signed: bool  # Whether the first output is the sign of the SVM's value.
    unread: list[str]  # The further outputs that are not simply the SVM's own.


def read_proto(path: FilePath) -> Any:
    """Unlike `onnx.load`, this opens no file that the model names."""
    require_extra("onnx", "onnx", "Reading ONNX files")
    from google.protobuf.message import DecodeError
    from onnx import ModelProto

    try:
        if (size := os.path.getsize(path)) > _LARGEST_FILE:
            raise FileError(path, "an ONNX model has at most 2 GiB, and this file has more.")
        require_memory(_BYTES_A_BYTE * size, f"Reading {os.fspath(path)}", "Use a smaller model.")
        with open(path, "rb") as file:
            proto = ModelProto.FromString(file.read(size))
    except OSError as error:
        raise FileError(path, f"{error.strerror}.") from None
    except MemoryError:
        raise FileError(path, "it unpacks to more than memory holds. It may be damaged.") from None
    except DecodeError:
        proto = None
    # The operator sets come last, so a file that was cut between two fields has too few.
    if proto is None or "ai.onnx.ml" not in (it.domain for it in proto.opset_import):
        raise FileError(path, "this ONNX model is damaged or cut short, or has no SVM operator.")
    return proto


def graph_of(path: FilePath, proto: Any) -> Graph:
    graph = proto.graph
    if len(graph.node) > _MOST_NODES:
        raise FileError(path, f"it has over {_MOST_NODES:,} nodes, which is the limit.")
    machines = [it for it in graph.node if it.op_type in MACHINES and it.domain == "ai.onnx.ml"]
    if len(machines) != 1:
        raise FileError(
            path,
            f"it has {len(machines):,} nodes of the types {', '.join(MACHINES)}, where exactly one "
            "is needed. Export each SVM alone, with float32 input.",
        )
    makers = {name: node for node in graph.node for name in node.output}
    constants = {tensor.name: tensor for tensor in graph.initializer}
    steps: list[Step] = []
    node = machine = Node(path, machines[0])
    for _ in range(_MOST_STEPS):
        if (source := next(iter(node.proto.input), None)) not in makers:
            break
        node = Node(path, makers[source])
        steps[:0] = _steps(node, constants)
    inputs = [it for it in graph.input if it.name == source and source not in makers]
    if not inputs:
        raise machine.error(f"is not reached from an input within {_MOST_STEPS} steps.")
    shape = inputs[0].type.tensor_type.shape.dim
    width = shape[1].dim_value if len(shape) == 2 else 0
    first, *others = [it.name for it in graph.output] or [""]
    start, signed = _traced(path, first, makers, machine)
    if start != next(iter(machine.proto.output), None):
        culprit = Node(path, makers[start]) if start in makers else machine
        raise culprit.error(
            "keeps the SVM's own prediction from being the graph's first output. Export the SVM "
            "with nothing after it."
        )
    own = {(name, False) for name in machine.proto.output}
    unread = [name for name in others if _traced(path, name, makers, machine) not in own]
    return Graph(machine, steps, width or None, signed, unread)


def _traced(path: FilePath, name: str, makers: dict[str, Any], machine: Node) -> tuple[str, bool]:
    """The earliest value that this one only repeats, and whether it is that value's sign."""
    signed, whole, has_labels = False, False, machine.operator.endswith("Classifier")
    for _ in range(_MOST_STEPS):
        if name not in makers or not makers[name].input:
            break
        node = Node(path, makers[name])
        if node.operator == "Sign" and machine.operator == "SVMRegressor":
            signed, whole = True, False
        elif node.operator == "Cast" and node.get("to", "i") in (_INT64, _STRING):
            whole = True
        elif node.operator not in _REARRANGING and not _is_float_cast(node):
            break
        name = node.proto.input[0]
    is_label = has_labels and name in machine.proto.output[:1]
    return "" if whole and not is_label else name, signed  # A cast would cut a value short.


def _is_float_cast(node: Node) -> bool:
    return node.operator == "Cast" and node.get("to", "i") in (_FLOAT, _DOUBLE)


def _steps(node: Node, constants: dict[str, Any]) -> list[Step]:
    operator, operands = node.operator, node.proto.input[1:]
    if operator == "Identity" or _is_float_cast(node):
        return []
    if operator == "Scaler":
        return [Step("Sub", node.floats("offset")), Step("Mul", node.floats("scale"))]
    if operator in (*_ARITHMETIC, "MatMul") and len(operands) == 1 and operands[0] in constants:
        return [Step(operator, _array(node, constants[operands[0]]))]
    raise node.error(
        "comes before the SVM, where only scaling and projection are read. Transform the data "
        "first, and export the SVM alone."
    )


@np.errstate(invalid="ignore")
def _array(node: Node, tensor: Any) -> Any:
    from onnx.numpy_helper import to_array

    if tensor.data_location or tensor.external_data:
        raise node.error("keeps its values in another file, which is never opened. Embed them.")
    try:
        if tensor.data_type not in (_FLOAT, _DOUBLE):
            raise ValueError
        return to_array(tensor).astype(float)
    except ValueError:
        raise node.error("has a constant that is damaged, or is not of floats.") from None
