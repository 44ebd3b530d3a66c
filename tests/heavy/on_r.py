"""The recipes in examples/r, with the real e1071 and kernlab."""

import subprocess
from pathlib import Path

import pytest

RECIPES = Path(__file__).parents[2] / "examples/r"
DATA = {
    "three classes": "x <- as.matrix(iris[, 1:4]); y <- iris$Species",
    "two classes": "x <- as.matrix(iris[, 1:3]); y <- factor(iris$Species != 'virginica')",
    "regression": "x <- as.matrix(mtcars[, -1]); y <- mtcars$mpg",
}
FITS = {"e1071": "svm", "kernlab": "ksvm"}
ANOTHER_C = {"e1071": "model$cost <- 10", "kernlab": "model@param$C <- 10"}


def rscript(*arguments):
    return subprocess.run(["Rscript", *arguments], capture_output=True, text=True, timeout=300)


def judged(library, data, options="", change="NULL"):
    done = rscript(
        *("-e", f"source('{RECIPES / library}.R'); set.seed(0); {DATA[data]}"),
        *("-e", f"model <- {FITS[library]}(x, y{options}); {change}"),
        *("-e", f"cat(check_{library}(model, x, y))"),
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("library", FITS)
def test_the_recipe_runs_as_it_is(library):
    done = rscript(RECIPES / f"{library}.R")
    assert done.returncode == 0, done.stderr
    assert "PASS" in done.stdout


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("library", FITS)
def test_a_default_fit_passes_with_its_own_C_only(library, data):
    assert judged(library, data).endswith("TRUE")
    report = judged(library, data, change=ANOTHER_C[library])
    assert report.endswith("FALSE")
    assert "wrong_C" in report


@pytest.mark.parametrize(
    ("library", "data", "options"),
    [
        ("e1071", "three classes", ", type = 'nu-classification', nu = 0.3"),
        ("e1071", "two classes", ", type = 'one-classification'"),
        ("e1071", "regression", ", type = 'nu-regression', cost = 2"),
        (
            "e1071",
            "two classes",
            ", kernel = 'poly', coef0 = 1, scale = c(TRUE, FALSE, TRUE)",
        ),
        ("e1071", "three classes", ", kernel = 'linear', scale = FALSE"),
        ("kernlab", "two classes", ", kernel = 'polydot', kpar = list(degree = 2), C = 0.3"),
        ("kernlab", "three classes", ", kernel = 'vanilladot', scaled = FALSE"),
        ("kernlab", "regression", ", epsilon = 0.2, C = 2"),
    ],
)
def test_other_settings(library, data, options):
    assert judged(library, data, options).endswith("TRUE")
