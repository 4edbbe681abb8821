"""The build backend: Hatch's, with a hook that puts machine code for this CPU into the wheel."""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from hatchling import build
from hatchling.build import *  # noqa: F403
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# What the estimators import. An editable build compiles nothing, and so does not install these.
_NEEDED_TO_COMPILE = ("joblib", "numba", "numpy", "psutil", "scikit-learn", "scipy")


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    needed = [line for line in project["dependencies"] if line.startswith(_NEEDED_TO_COMPILE)]
    return [*build.get_requires_for_build_wheel(config_settings), *needed]


class CompileHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        self._scratch = tempfile.TemporaryDirectory()
        scratch = Path(self._scratch.name)
        # Code that was found in an existing cache would be missing from the wheel.
        sources = Path(self.root, "svmrepro")
        shutil.copytree(sources, scratch / "svmrepro", ignore=shutil.ignore_patterns("__pycache__"))
        caches = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"], str(scratch / "cache"))
        command = [sys.executable, "-c", "from svmrepro.precompile import *; compile_all()"]
        if subprocess.run(command, cwd=scratch, env=os.environ | caches).returncode:
            self.app.display_warning("Compiling failed, so svmrepro will compile on first use.")
        else:
            compiled = str(scratch / "cache" / "svmrepro")
            build_data["force_include"][compiled] = "svmrepro/machine_code"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            self._scratch.cleanup()
