"""Decides whether a sweep is still the paper's experiment, and so may be compared with it."""

PRESETS = ("circles", "gaussians", "circles_by_area", "gaussians_as_printed")

_CONDITIONS = {"dataset": "data", "kernel": "kernel", "class_weight": "class weights"}
# A solver's own fields that change one of those conditions for that solver.
_SOLVER_FIELDS = {"kernel": "kernel", "gamma": "kernel", "class_weight": "class weights"}


def why_left_out(config: dict, preset: dict) -> str | None:
    """A sentence for the report, or None if the comparison stands. Both are normalised."""
    changed = [words for key, words in _CONDITIONS.items() if config[key] != preset[key]]
    for name in preset["solver"]:
        recipe = config["solver"].get(name, {})
        changed += [words for field, words in _SOLVER_FIELDS.items() if field in recipe]
    if changed:
        reason = (
            f"this run overrides the {' and the '.join(dict.fromkeys(changed))} "
            f"of the preset {preset['experiment']}"
        )
    elif config["repeats"] == 1:
        reason = "one repeat gives no spread to judge a difference by"
    else:
        return None
    return f"The comparison with the paper is left out, because {reason}."
