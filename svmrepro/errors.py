"""The errors and warnings that svmrepro raises."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause and the way out."""


class TooLargeError(InputError, MemoryError):
    """The problem needs more memory than is available. Raised before allocating."""


class ContinuousLabelError(InputError):
    """Classes were asked for, and the label column holds amounts."""


class IllConditionedError(InputError):
    """Rounding errors would swamp the solution."""


class NotSeparableError(InputError):
    """A hard margin was asked for, and the classes overlap."""


class DegenerateFitWarning(UserWarning):
    """The fit is optimal but of little use: it saturated, or it predicts a single class."""


class GridEdgeWarning(UserWarning):
    """The best setting of a search lies on the edge of its grid, so a better may lie beyond."""
