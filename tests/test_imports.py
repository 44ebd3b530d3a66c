import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import cvxsvm
from cvxsvm import certificate

PACKAGE = Path(cvxsvm.__file__).parent

# Each may import those before it.
ORDER = [
    *("__version__", "verify", "errors", "_util"),
    *("arithmetic", "kernels", "problems", "certificate"),
    *(
        "exact",
        "general_qp",
        "io",
        "solution",
        "formulations",
        "solver",
        "exact_solution",
        "uniqueness",
    ),
    *("variants", "comparison", "checking", "multiclass", "parallel", "path"),
    *("adapters", "theory", "testing", "estimators", "plots", "cli", "__main__"),
]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_run_one_way():
    paths = [path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"]
    assert len(paths) > 100
    for path in paths:
        own = ORDER.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for name in imported(path):
            if name == "cvxsvm":  # The whole public interface, which only the last layers may use.
                assert own >= ORDER.index("testing"), path
            elif name.startswith("cvxsvm."):
                assert ORDER.index(name.split(".")[1]) <= own, (path, name)


def loaded_by(code):
    script = f"import sys, cvxsvm\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_certificate_runs_without_any_solver():
    problem = "cvxsvm.SVCProblem([[0], [1]], [0, 1])"
    loaded = loaded_by(f"cvxsvm.certify({problem}, cvxsvm.Answer(alpha=[1, 1]))")
    assert "cvxsvm.certificate" in loaded
    assert not loaded & {
        "cvxsvm.solver",
        "cvxsvm.formulations",
        "cvxpy",
        "osqp",
    }


def test_no_extra_is_loaded_unasked():
    loaded = loaded_by("from cvxsvm import *")
    assert "cvxsvm.plots" in loaded
    assert not (loaded - loaded_by("import cvxpy")) & {
        "sklearn",
        "matplotlib",
        "pytest",
        "dask",
        "pandas",
    }


def test_the_trusted_base_is_listed_whole_and_is_closed():
    listed = {*certificate.TRUSTED, *certificate.UNTRUSTED}
    own = {f"certificate/{path.name}" for path in (PACKAGE / "certificate").glob("[!_]*.py")}
    assert own <= listed
    for name in listed:
        modules = [
            it.split(".")[1:-1] for it in imported(PACKAGE / name) if it.startswith("cvxsvm.")
        ]
        for module in modules:
            states_the_problem = module[0] in ("problems", "kernels", "errors", "_util")
            assert (
                states_the_problem
                or module == ["certificate"]
                or "/".join(module) + ".py" in listed
            )


def test_the_trusted_base_keeps_no_state():
    for name in certificate.TRUSTED:
        source = (PACKAGE / name).read_text("utf-8")
        assert not re.search(r"\b(lru_cache|functools import cache\b|global )", source), name


def test_the_manual_lists_the_trusted_base_with_its_lines():
    page = (Path(__file__).parent.parent / "docs/architecture.md").read_text("utf-8")
    rows = re.findall(r"^\| (`.*`|In all) \| ([\d,]+) \|", page, re.MULTILINE)
    files = [re.findall("`(.*?)`", names) or certificate.TRUSTED for names, _ in rows]
    assert tuple(name for (name,) in files[: len(certificate.TRUSTED)]) == certificate.TRUSTED
    for names, (_, said) in zip(files, rows, strict=True):
        lines = sum((PACKAGE / name).read_text("utf-8").count("\n") for name in names)
        assert int(said.replace(",", "")) == pytest.approx(lines, rel=0.1), names
