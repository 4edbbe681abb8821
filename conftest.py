"""What keeps the tests quick. pytest reads this before anything imports NumPy."""

import gc
import os
import sys
from dataclasses import replace
from functools import cache
from unittest import mock

import pytest
from threadpoolctl import ThreadpoolController

from svmrepro.runtime.process import prepare_process

# Without cached bytecode, each process that a test starts would parse the package again.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Idle threads must sleep, because they would spin on the cores of the other test processes.
os.environ.update(OPENBLAS_THREAD_TIMEOUT="4", OMP_WAIT_POLICY="passive")
# Take the command's settings for memory, but not its limit on threads.
with mock.patch.dict(os.environ):
    prepare_process()

_COMPILE_LEAST = ("analysis", "common", "config", "datasets", "papers", "report")
_COMPILE_MOST = ("estimators", "kernels", "solvers")
_THREADED = ("harness", "kernels", "runtime", "solvers")
_configurations = {}


def pytest_configure(config):
    config.addinivalue_line("markers", "renders: lay out and render each figure of a report")
    config.addinivalue_line("markers", "composes: let Hydra compose every configuration afresh")
    config.addinivalue_line("markers", "threads: use every core, as a user's fit does")


def pytest_collection_modifyitems(items):
    """Let one process compile the solvers while another does the tests that hardly need them.

    Each process takes a stretch of this list, and later loads what the others have compiled.
    """
    places = dict.fromkeys(_COMPILE_LEAST, -1) | dict.fromkeys(_COMPILE_MOST, 1)
    items.sort(key=lambda item: places.get(item.path.parent.name, 0))


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session")
def _thread_pools():
    return ThreadpoolController()


@pytest.fixture(autouse=True)
def _use_threads_only_where_they_are_tested(request, _thread_pools):
    """On busy cores, BLAS threads wait for each other far longer than a small problem takes."""
    threaded = request.path.parent.name in _THREADED or request.node.get_closest_marker("threads")
    with _thread_pools.limit(limits=None if threaded else 1):
        yield


@pytest.fixture(autouse=True)
def _render_figures_only_on_request(request, monkeypatch):
    """Build each figure, but save a blank image, since rendering takes three times as long.

    Fixtures that several tests share are set up before this one, and so have real images.
    """
    if not request.node.get_closest_marker("renders"):
        blank = _blank_picture()
        monkeypatch.setattr(
            "svmrepro.report.figures.style.picture",
            lambda figure, name, caption: replace(blank, name=name, caption=caption),
        )


@cache
def _blank_picture():
    from matplotlib.figure import Figure

    from svmrepro.report.figures.style import picture

    return picture(Figure(figsize=(0.1, 0.1)), "", "")


@pytest.fixture(autouse=True)
def _compose_each_configuration_once(request, monkeypatch):
    """Hydra takes longer than a small sweep. A user's YAML files are read every time."""
    from svmrepro.config import composition

    run_hydra = composition._run_hydra

    def remembering(words, config_dir):
        if config_dir:
            return run_hydra(words, config_dir)
        if (key := tuple(words)) not in _configurations:
            _configurations[key] = run_hydra(words, None)
        return _configurations[key]

    if not request.node.get_closest_marker("composes"):
        monkeypatch.setattr(composition, "_run_hydra", remembering)
