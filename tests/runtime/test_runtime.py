import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from numba.core import event
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from svmrepro import SVM, UPSVM
from svmrepro.runtime import compiled
from svmrepro.runtime.threads import interruptible, parallel_map
from tests.reference import random_problem


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize("limit", [1, 2])
def test_our_threads_follow_threadpoolctl_and_leave_it_as_it_was(limit):
    with threadpool_limits(limit):
        seen = list(parallel_map(lambda _: (threading.get_ident(), *blas_threads()), range(8)))
        assert blas_threads() == {limit}
    threads = {thread for thread, _ in seen}
    assert {inner for _, inner in seen} == {1}
    assert len(threads) <= limit
    assert (threading.get_ident() in threads) == (limit == 1)


@pytest.mark.parametrize("solver", [SVM, UPSVM])
def test_fits_in_several_threads_agree_with_a_serial_one(solver):
    X, y = random_problem(0, 2500, 12)

    def fit(_):
        return solver().fit(X, y).decision_function(X)

    with threadpool_limits(1):
        expected = fit(None)
    with threadpool_limits(2), ThreadPoolExecutor(3) as pool:
        for found in pool.map(fit, range(3)):
            assert_allclose(found, expected, atol=5e-3)
        assert blas_threads() == {2}


def test_the_clock_stands_still_while_numba_compiles(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(compiled.time, "perf_counter", lambda: now[0])
    started = compiled.clock()
    with event.trigger_event("numba:compiler_lock"):
        now[0] += 4
        with event.trigger_event("numba:compiler_lock"):
            now[0] += 2
    now[0] += 1
    assert compiled.clock() - started == pytest.approx(1)


def test_an_interruptible_call_returns_or_raises_as_it_would():
    assert interruptible(lambda: 3) == 3
    with pytest.raises(ZeroDivisionError):
        interruptible(lambda: 1 / 0)
