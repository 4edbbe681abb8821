"""Where the YAML files are. This imports nothing heavy, so that --help answers at once."""

from pathlib import Path

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries a copy of the checkout's conf folder inside the package.
CONF_DIR = PACKAGE_DIR / "conf" if (PACKAGE_DIR / "conf").is_dir() else PACKAGE_DIR.parent / "conf"
GROUPS = ("experiment", "dataset", "kernel", "solver")


def group_options(group: str, config_dir: Path | None = None) -> list[str]:
    """The names that `group=` accepts: the built-in ones, then the user's."""
    folders = [CONF_DIR, config_dir] if config_dir else [CONF_DIR]
    return [path.stem for folder in folders for path in sorted((folder / group).glob("*.yaml"))]
