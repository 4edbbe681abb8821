import errno
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest

from svmrepro import precompile
from svmrepro.cli import main
from svmrepro.locations import PACKAGE_DIR
from svmrepro.runtime import code_cache
from svmrepro.runtime.compiled import compiled


@pytest.fixture
def folders(monkeypatch, tmp_path):
    """The folder that the user chose, that in the package, and that in the home folder."""
    chosen, in_package, home = (tmp_path / name for name in ("chosen", "package", "home"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(chosen))
    monkeypatch.setattr(code_cache, "_IN_PACKAGE", in_package)
    monkeypatch.setattr(code_cache, "user_cache_dir", lambda *_, **__: home)
    return chosen, in_package, home


def multiplier(factor=2):
    """A function as a new process would have it, with no machine code in memory."""

    def multiply(x):
        return factor * x

    return compiled(multiply)


def loads_from_disk(argument=3):
    function = multiplier()
    assert function(argument) == 2 * argument
    return function.stats.cache_hits.total() == 1


def fill_disk(monkeypatch, below):
    write = Path.write_bytes

    def write_or_fail(path, content):
        if any(path.is_relative_to(folder) for folder in below):
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", write_or_fail)


def test_each_type_of_argument_and_each_closure_has_its_own_code(folders):
    arguments = [3, 0.25, np.float32(0.25)]
    assert not any(map(loads_from_disk, arguments))
    assert all(map(loads_from_disk, arguments))
    assert multiplier(5)(3) == 15


@pytest.mark.parametrize("content", [b"", b"damaged"])
def test_a_damaged_file_is_replaced(folders, tmp_path, content):
    loads_from_disk()
    (file,) = tmp_path.rglob("*.nbc")
    file.write_bytes(content)
    assert [loads_from_disk(), loads_from_disk()] == [False, True]


@pytest.mark.parametrize("full", [1, 2, 3])
def test_code_goes_into_the_first_folder_that_takes_it(folders, monkeypatch, full):
    fill_disk(monkeypatch, folders[:full])
    assert [loads_from_disk(), loads_from_disk()] == [False, full < 3]
    assert [any(folder.rglob("*.nbc")) for folder in folders] == [i == full for i in range(3)]


def test_a_folder_that_cannot_be_written_is_still_read(folders, monkeypatch):
    loads_from_disk()
    fill_disk(monkeypatch, folders)
    assert loads_from_disk()


def upgrade(monkeypatch):
    monkeypatch.setattr(code_cache, "_SOURCE_HASH", "upgraded")
    monkeypatch.setattr(code_cache, "_hash_sources", lambda: "upgraded")


def test_a_failed_write_after_an_upgrade_does_not_bring_the_old_code_back(folders, monkeypatch):
    loads_from_disk()
    upgrade(monkeypatch)
    with monkeypatch.context() as briefly:
        fill_disk(briefly, folders)
        assert not loads_from_disk()
    assert [loads_from_disk(), loads_from_disk()] == [False, True]


def test_an_upgrade_removes_the_old_code_from_the_package(folders, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    loads_from_disk()
    upgrade(monkeypatch)
    loads_from_disk()
    assert [folder.name for folder in folders[1].iterdir()] == ["upgraded"]


def test_a_process_that_outlives_an_upgrade_stores_nothing(folders, monkeypatch, tmp_path):
    monkeypatch.setattr(code_cache, "_hash_sources", lambda: "upgraded")
    loads_from_disk()
    assert not any(tmp_path.rglob("*.nbc"))


def test_only_the_hashed_packages_compile_functions():
    def compiles(path):
        source = path.read_text(encoding="utf-8")
        return any(mark in source for mark in ("\n@compiled", "\n@inlined", "njit("))

    paths = filter(compiles, PACKAGE_DIR.rglob("*.py"))
    packages = {path.relative_to(PACKAGE_DIR).parts[0] for path in paths}
    assert packages == set(code_cache.COMPILED_PACKAGES)


CALLER = """
from svmrepro.kernels.constant import VALUE
from svmrepro.runtime.compiled import compiled

@compiled
def value():
    return VALUE

print(value(), value.stats.cache_hits.total())
"""


def test_an_edited_constant_in_another_file_takes_effect_also_from_a_zip_file(tmp_path):
    copy = tmp_path / "source" / "svmrepro"
    shutil.copytree(PACKAGE_DIR, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "kernels" / "__init__.py").write_text("")  # so that the processes start quickly
    (copy / "solvers" / "caller.py").write_text(CALLER)

    def run(value, zipped):
        (copy / "kernels" / "constant.py").write_text(f"VALUE = {value}")
        path = shutil.make_archive(tmp_path / "code", "zip", copy.parent) if zipped else copy.parent
        variables = {"PYTHONPATH": str(path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-m", "svmrepro.solvers.caller"]
        output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables)
        return [int(word) for word in output.split()]

    assert run(1, zipped=False) == [1, 0]
    assert run(20, zipped=True) == [20, 0]
    assert run(20, zipped=False) == [20, 1]


def test_the_code_of_the_wheel_is_read_only_for_the_same_source(folders, monkeypatch, tmp_path):
    loads_from_disk()
    monkeypatch.setattr(code_cache, "_FROM_WHEEL", (folders[0] / "svmrepro").rename(tmp_path / "w"))
    assert loads_from_disk()
    upgrade(monkeypatch)
    assert not loads_from_disk()


@pytest.mark.parametrize("is_terminal", [True, False])
def test_compiling_is_announced_once_and_only_on_a_terminal(
    folders, monkeypatch, capsys, is_terminal
):
    code_cache._announce_compiling.cache_clear()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    loads_from_disk(3), loads_from_disk(0.5)
    assert capsys.readouterr().err.count("svmrepro compile") == is_terminal


@pytest.mark.parametrize("is_full", [False, True])
def test_the_command_fills_the_cache_or_says_that_it_cannot(folders, monkeypatch, capsys, is_full):
    monkeypatch.setattr(precompile, "FITS", [loads_from_disk])
    monkeypatch.setattr(precompile, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    code_cache.unsaved.clear()
    fill_disk(monkeypatch, folders if is_full else [])
    assert main(["compile"]) == 2 * is_full
    assert ("NUMBA_CACHE_DIR" in capsys.readouterr().err) == is_full
    assert loads_from_disk() != is_full
