"""Damaged and hostile OpenCV and ONNX files get status 2 and one line, in little time or memory."""

import json
import random
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from adapter_cases import onnx, opencv
from cli_support import THREE, X, Y, run_among_files  # noqa: F401
from onnx import TensorProto, helper
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from cvxsvm import InvalidProblemError, from_model
from cvxsvm.io import FileError

FEW = X[:9, :2], THREE[:9]
JUNK = ["", ".Nan", "-.Inf", "-1", "0", "1e999", "1e40", "2000000000", "1.5", "x", "1_0", "１"]
JUNK += ["[", "]", "{", "<", "<_>", "&a;", "*a", ": ", "\n", "1 1"]


def saved(name, X, y):
    if name.suffix == ".onnx":
        return onnx(make_pipeline(MinMaxScaler(), SVC()).fit(X, y), X, name)
    return opencv(X, y, "C_SVC", "RBF", name)


@pytest.mark.parametrize("suffix", [".xml", ".yml", ".onnx"])
def test_a_file_cut_anywhere_is_refused(tmp_path, suffix):
    path = saved(tmp_path / f"model{suffix}", *FEW)
    assert len(from_model(path, *FEW, C=1)) == 3
    whole = path.read_bytes() if suffix == ".onnx" else path.read_bytes().rstrip()
    for size in {*range(0, len(whole), 11), *range(len(whole) - 40, len(whole))}:
        path.write_bytes(whole[:size])
        with pytest.raises(FileError, match=path.name):
            from_model(path, *FEW, C=1)


@pytest.mark.parametrize("suffix", [".xml", ".yml", ".onnx"])
def test_a_changed_file_is_refused_or_read_but_never_crashes(tmp_path, suffix, sweep):
    path = saved(tmp_path / f"model{suffix}", *FEW)
    whole, read = path.read_bytes(), 0
    words = [match.span() for match in re.finditer(rb"[\w.+-]+", whole)]
    for seed in (seeds := sweep(0, 1, 120)):
        generator = random.Random(seed)
        if suffix == ".onnx":
            start = generator.randrange(800)  # The steps and the SVM come first.
            end, junk = start + 1, generator.randbytes(1)
        else:
            (start, end), junk = generator.choice(words), generator.choice(JUNK).encode()
        path.write_bytes(whole[:start] + junk + whole[end:])
        with suppress(InvalidProblemError):
            read += len(from_model(path, *FEW, C=1)) == 3
    assert 0 < read < 0.9 * len(seeds)


def hostile_files():
    """By name: the content, and what the message must say."""
    xml, yml = (saved(Path(name), X, Y).read_text() for name in ("good.xml", "good.yml"))
    entities = "".join(f'<!ENTITY e{k + 1} "{f"&e{k};" * 10}">' for k in range(10))
    aliases = "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 10}]\n" for k in range(10))
    files = {
        "laughs.xml": (f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a>&e10;</a>', "DOCTYPE"),
        "outside.xml": ('<!DOCTYPE a [<!ENTITY e SYSTEM "two">]><a>&e;</a>', "DOCTYPE"),
        "deep.xml": ("<a>" * 10**6, "nested"),
        "wide.xml": (re.sub(r"(?<=<var_count>)\d+", "2000000000", xml), "needs 2,000,000,000"),
        "long.xml": (re.sub(r"(?<=<sv_total>)\d+", "2000000000", xml), "2,000,000,000 are needed"),
        "classes.yml": (yml.replace("class_count: 2", "class_count: 2000000000"), "class_labels"),
        "laughs.yml": (f"%YAML:1.0\na0: &a0 [x]\n{aliases}", "alias"),
        "deep.yml": ("%YAML:1.0\na: " + "[" * 10**6, "nest"),
        "code.yml": ("%YAML:1.0\na: !!python/object/apply:os.mkdir [made]\n", "holds 0 SVMs"),
        "noise.onnx": (random.Random(0).randbytes(10**5), "damaged"),
        "length.onnx": (b"\x08\x07\x3a\xff\xff\xff\xff\x07", "damaged"),
    }
    good = onnx(make_pipeline(MinMaxScaler(), SVC()).fit(X, Y), X)

    def changed(name, cause):
        proto = type(good).FromString(good.SerializeToString())
        yield proto.graph, next(it for it in proto.graph.node if it.op_type == "SVMClassifier")
        files[name] = proto.SerializeToString(), cause

    for graph, _ in changed("external.onnx", "another file"):
        for tensor in graph.initializer:
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="two")
    for graph, _ in changed("shape.onnx", "constant that is damaged"):
        for tensor in graph.initializer:
            tensor.dims[:] = [10**6, 10**6]
    for _, machine in changed("count.onnx", "support_vectors"):
        next(it for it in machine.attribute if it.name == "vectors_per_class").ints[0] = 10**12
    for graph, machine in changed("cycle.onnx", "not reached"):
        graph.node.append(helper.make_node("Identity", machine.input, machine.input))
    for graph, machine in changed("expand.onnx", "'Expand' node comes before"):
        graph.node.append(helper.make_node("Expand", ["X", "huge"], machine.input))
    swarm = b"\x3a\x80\x80\x80\x08" + b"\x0a\x00" * 2**23  # Eight million empty nodes in 16 MiB.
    return files | {"swarm.onnx": (good.SerializeToString() + swarm, "damaged|nodes|memory")}


CAPPED = """
import contextlib, io, json, resource, sys
import onnx, psutil, yaml
import cvxsvm.cli.commands.check_model
from cvxsvm.cli import main

resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**28,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for name in sys.argv[1:]:
    with contextlib.redirect_stderr(io.StringIO()) as message:
        status = main(["check", "two", name, "-C", "1"])
    print(json.dumps([status, message.getvalue()]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems do not enforce the cap.")
def test_hostile_files_under_a_cap_of_256_mib(run):
    files = hostile_files()
    for name, (content, _) in files.items():
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    lines = subprocess.check_output([sys.executable, "-c", CAPPED, *files], text=True).splitlines()
    for (name, (_, cause)), (status, message) in zip(
        files.items(), map(json.loads, lines), strict=True
    ):
        assert (status, message.count("\n")) == (2, 1), message
        assert re.match(f"cvxsvm: (Reading )?{name}.*({cause})", message), message
    assert not Path("made").exists()


def test_the_command_imports_only_what_each_file_needs(run):
    saved(Path("model.xml"), X, Y)
    code = (
        "import sys; from cvxsvm.cli import main; assert main(['check', 'two', 'model.xml']) == 0; "
        "assert not {'cv2', 'onnx', 'yaml', 'sklearn', 'cvxpy', 'joblib'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
