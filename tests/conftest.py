import os
import signal

import pytest

# Both are read when their libraries load. Idle BLAS threads would spin on the other worker's core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "Agg"
# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--problems", type=int, help="how many seeded problems each sweep draws")


@pytest.fixture
def sweep(request):
    """The seeds of one share of a sweep: `quick` problems in all, unless --problems says more."""

    def seeds(share, shares, quick):
        return range(share, request.config.getoption("--problems") or quick, shares)

    return seeds
