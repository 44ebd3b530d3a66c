"""Adapters of other people's libraries, settings that are not stored, and many parts."""

import json
import tracemalloc
from dataclasses import dataclass, replace
from pathlib import Path

import joblib
import numpy as np
import pytest
from adapter_cases import classes, codes, liblinear, libsvm, targets
from cli_support import X, Y, run_among_files  # noqa: F401
from distributed import Client, get_task_stream
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from cvxsvm import Answer, InvalidProblemError, SVCProblem, check_model
from cvxsvm.adapters import Adapter, Part, Reading, register, registered, registry


@dataclass
class Plane:
    w: list
    b: float
    task = "classification"


def read(plane, training):
    problem = SVCProblem(training.X, training.y, **training.unstored("A plane", ["C"]))
    part = Part("plane", problem, Answer(w=plane.w, b=plane.b))
    return Reading(name="Plane", X=problem.X, parts=[part])


PLANES = Adapter(
    name="planes",
    recognises=lambda model: isinstance(model, Plane),
    read=read,
    recognises_file=lambda file: file.text.startswith('{"plane"'),
    load=lambda file: Plane(*json.loads(file.text)["plane"]),
)


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_adapters", list(registry._adapters))
    registry._installed.cache_clear()
    yield
    registry._installed.cache_clear()


def fitted_plane():
    model = SVC(kernel="linear", C=0.1, tol=1e-8).fit(X, Y)
    return Plane(model.coef_[0].tolist(), model.intercept_[0])


def test_a_registered_adapter_is_asked_first_and_replaces_its_namesake():
    with pytest.raises(InvalidProblemError, match="Expected a fitted model"):
        check_model(plane := fitted_plane(), X, Y, C=0.1)
    before = registered()
    register(replace(PLANES, read=lambda *_: pytest.fail("It was replaced.")))
    assert (register(PLANES), *before) == registered()
    assert check_model(plane, X, Y, C=0.1, convention="planes").ok
    assert codes(check_model(plane, X, Y, C=10))[0] == "wrong_C"
    with pytest.raises(InvalidProblemError, match="one of read and unwrap"):
        Adapter(name="idle")


def test_an_installed_package_adds_its_files_to_the_command(run, monkeypatch):
    Path("planes-1.dist-info").mkdir()
    Path("planes-1.dist-info/METADATA").write_text("Name: planes\nVersion: 1\n")
    Path("planes-1.dist-info/entry_points.txt").write_text(
        f"[cvxsvm.adapters]\nplanes = {__name__}:PLANES\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    Path("model").write_text(json.dumps({"plane": list(vars(fitted_plane()).values())}))
    assert "PASS: Plane" in run("check two model -C 0.1")
    assert "It fits C = 0.1." in run("check two model", status=2)


@pytest.mark.parametrize(
    ("train", "data", "options", "fits"),
    [
        (libsvm, classes(), "-c 0.123456", "C = 0.123456."),
        (libsvm, classes(), "-s 1 -n 0.3", "nu = 0.3."),
        (libsvm, targets(), "-s 2 -n 0.3", "nu = 0.3."),
        (libsvm, targets(), "-s 3 -c 2 -p 0.25", "C = 2 and epsilon = 0.25."),
        (libsvm, targets(), "-s 4 -c 2 -n 0.3", "C = 2 and nu = 0.3."),
        (libsvm, ([[0.0], [2.0]], [1, 2]), "-t 0 -c 9", "C = 0.5, and far larger values of C too."),
        (liblinear, classes(), "-s 2 -c 0.04", "C = 0.04."),
        (libsvm, classes(), "-w7 3", None),  # Without its class weight it fits no C.
    ],
)
def test_a_model_without_its_settings_is_told_which_it_fits(tmp_path, train, data, options, fits):
    with pytest.raises(InvalidProblemError, match="does not store") as caught:
        check_model(train(*data, options, tmp_path / "model"), *data)
    assert str(caught.value).partition("It fits ")[2] == (fits or "")


def test_parts_are_judged_on_a_dask_cluster():
    X, y = classes(4)
    model = OneVsRestClassifier(SVC()).fit(X, y)
    model.estimators_[1].C = 9.0
    alone = check_model(model, X, y)
    assert [part.ok for part in alone.parts] == [True, False, True, True]
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with (
        Client(n_workers=2, threads_per_worker=1, processes=False, **local) as client,
        joblib.parallel_config(backend="dask"),
        get_task_stream(client) as tasks,
    ):
        assert check_model(model, X, y, n_jobs=-1).to_dict() == alone.to_dict()
    assert tasks.data


def test_many_classes_keep_no_copies_of_their_rows():
    X, y = np.random.default_rng(0).random((48, 2000)), np.arange(48) % 12
    model = SVC().fit(X, y)
    tracemalloc.start()
    report = check_model(model, X, y)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert report.ok
    assert kept < 5 * X.nbytes  # The 66 pairs have 11 times as many rows as X.
