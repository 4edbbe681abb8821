"""Decides whether a sweep is still the paper's experiment, and so may be compared with it."""

from collections.abc import Iterator

from svmrepro.common.text import listing
from svmrepro.harness.recipes import Recipe
from svmrepro.harness.settings import SweepConfig

_CONDITIONS = {
    "dataset": "the data",
    "kernel": "the kernel",
    "class_weight": "the class weights",
    "grid": "the grid",
    "tune": "the tuning",
    "train_size": "the share of the training rows",
}
# These fields change neither a solver's method nor the model that it finds for two classes. A
# change to any other field makes it a solver that the paper did not train.
_HARMLESS_FIELDS = ("selection", "cache_size", "multi_class", "random_state")
# A tolerance is harmless up to the default, since a looser one stops at another model.
_LOOSEST_TOL = 1e-3


def why_left_out(config: SweepConfig, preset: SweepConfig) -> str | None:
    """A sentence for the report, or None if the comparison stands."""
    ours, theirs = config.plain(), preset.plain()
    changed = [words for key, words in _CONDITIONS.items() if ours.get(key) != theirs.get(key)]
    for name, original in preset.solver.items():
        altered = _altered_fields(config.solver.get(name, original), original)
        changed += [f"solver.{name}.{field}" for field in altered]
    if changed:
        reason = f"this run overrides {listing(changed)} of the preset {preset.experiment}"
    elif config.repeats == 1:
        reason = "one repeat gives no spread to judge a difference by"
    else:
        return None
    return f"The comparison with the paper is left out, because {reason}."


def _altered_fields(recipe: Recipe, original: Recipe) -> Iterator[str]:
    for field in original | recipe:
        unchanged = field in recipe and field in original and recipe[field] == original[field]
        tighter = field == "tol" and recipe.get(field, _LOOSEST_TOL) <= _LOOSEST_TOL
        if not (unchanged or tighter or field in _HARMLESS_FIELDS):
            yield field
