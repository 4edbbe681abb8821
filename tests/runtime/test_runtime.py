import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import psutil
import pytest
from numba.core import event
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from svmrepro import SVM, UPSVM
from svmrepro.runtime import compiled, memory, threads
from svmrepro.runtime.threads import interruptible, parallel_map, serial_blas
from tests.reference import random_problem


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize("limit", [1, 2])
def test_our_threads_follow_threadpoolctl_and_leave_it_as_it_was(limit):
    with threadpool_limits(limit):
        seen = list(parallel_map(lambda _: (threading.get_ident(), *blas_threads()), range(8)))
        assert blas_threads() == {limit}
    used = {thread for thread, _ in seen}
    assert {inner for _, inner in seen} == {1}
    assert len(used) <= limit
    assert (threading.get_ident() in used) == (limit == 1)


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


def test_overlapping_fits_in_two_threads_restore_the_limit_whichever_ends_last():
    with threadpool_limits(2), ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        first, second = serial_blas(), serial_blas()
        assert one.submit(first.__enter__).result() == 2
        assert other.submit(second.__enter__).result() == 2
        one.submit(first.__exit__, None, None, None).result()
        assert blas_threads() == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert blas_threads() == {2}


def test_after_a_fit_any_thread_can_still_set_a_limit():
    def limited():
        with threadpool_limits(3):
            return blas_threads()

    with serial_blas():
        pass
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limited).result() == {3}


def test_a_limit_that_is_set_during_a_fit_stands():
    with threadpool_limits(2):
        with serial_blas():
            threadpool_limits(3)
        assert blas_threads() == {3}


class PerThreadBlas(threading.local):
    internal_api, count = "mkl", 4

    def get_num_threads(self):
        return self.count

    def set_num_threads(self, count):
        self.count = count


def pretend_blas(monkeypatch, *libraries):
    monkeypatch.setattr(threads, "_libraries", libraries)
    monkeypatch.setattr(threads, "_process_limit", threads._Limit([]))
    monkeypatch.setattr(threads, "_this_thread", threading.local())
    monkeypatch.setattr(threads, "_pool", cache(threads._pool.__wrapped__))


def test_a_limit_that_holds_for_one_thread_reaches_our_other_threads(monkeypatch):
    pretend_blas(monkeypatch, blas := PerThreadBlas())
    blas.count = 2
    assert set(parallel_map(lambda _: blas.count, range(8))) == {1}
    assert (blas.count, interruptible(blas.get_num_threads)) == (2, 2)


@pytest.mark.parametrize(("variable", "expected"), [("", 8), ("3", 3), ("0", 1), ("99", 8)])
def test_with_an_unseen_blas_our_threads_follow_its_variable(monkeypatch, variable, expected):
    pretend_blas(monkeypatch)
    monkeypatch.setattr("os.cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", variable)
    with serial_blas() as allowed:
        assert allowed == expected


@pytest.mark.skipif(sys.platform != "linux", reason="cgroups")
@pytest.mark.parametrize("limited", ["", "slurm", "slurm/job:1"])
@pytest.mark.parametrize(
    ("line", "tree", "file"),
    [("0::", "", "memory.max"), ("4:memory:", "memory", "memory.limit_in_bytes")],
)
def test_the_memory_limit_of_any_enclosing_cgroup_counts(
    monkeypatch, tmp_path, limited, line, tree, file
):
    (tmp_path / "own").write_text(f"5:cpu,cpuacct:/\n{line}/slurm/job:1\n")
    (tmp_path / tree / "slurm/job:1").mkdir(parents=True)
    (tmp_path / tree / "slurm/job:1" / file).write_text("max\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    assert memory.available_bytes() > 2**26
    (tmp_path / tree / limited / file).write_text(f"{psutil.Process().memory_info().rss + 2**25}\n")
    assert memory.available_bytes() == pytest.approx(2**25, rel=0.2)
