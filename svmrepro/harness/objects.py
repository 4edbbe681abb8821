"""From Python objects, such as an estimator defined in a notebook, to recipes and grids."""

import copy
import inspect
import io
import sys
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from sklearn.base import clone

from svmrepro.common.hashing import digest
from svmrepro.errors import InputError
from svmrepro.harness.code_versions import code_of_modules
from svmrepro.harness.recipes import DESCRIPTION, OBJECT, TARGET, LiveObject, Recipe, build

# The classes of these packages can be imported wherever a trial runs.
_INSTALLED_EVERYWHERE = ("svmrepro", "sklearn")
_KERNEL_PARAMETERS = ("kernel", "gamma", "degree", "coef0")


def recipe_of(estimator: Any, takes_kernel: bool) -> Recipe:
    """The recipe of an estimator object, without anything that it has learnt.

    The sweep does not set a parameter that differs from its default. Nor does it set the kernel,
    unless `takes_kernel`. If a class name and plain values describe the estimator fully, the recipe
    is like that of a YAML file, and a saved run can build it again.
    """
    try:
        estimator = clone(estimator)
        parameters = estimator.get_params(deep=False)
    except (TypeError, RuntimeError, AttributeError) as error:
        raise InputError(f"Cannot use {_describe(estimator)} as an estimator: {error}") from error
    declared = inspect.signature(type(estimator)).parameters
    own = {
        name: plain_value(value)
        for name, value in parameters.items()
        if name not in declared
        or repr(value) != repr(declared[name].default)
        or (name in _KERNEL_PARAMETERS and not takes_kernel)
    }
    target = _public_name(type(estimator))
    if target and not any(map(_holds_object, own.values())):
        recipe = {TARGET: target, **own}
        # Calls such as set_output leave state that is not a parameter.
        if vars(build(recipe)).keys() == vars(estimator).keys():
            return recipe
    return _object_recipe(estimator) | own


def plain_value(value: Any) -> Any:
    """A parameter's value for a recipe or a grid. What YAML cannot express stays an object.

    A range and a one-dimensional array become lists.
    """
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 1):
        value = value.tolist()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) in (list, range):
        return [plain_value(entry) for entry in value]
    if type(value) is dict and not any(_holds_object(plain_value(key)) for key in value):
        return {plain_value(key): plain_value(entry) for key, entry in value.items()}
    return _object_recipe(value)


def _holds_object(value: Any) -> bool:
    if isinstance(value, dict):
        return OBJECT in value or any(map(_holds_object, value.values()))
    return isinstance(value, list) and any(map(_holds_object, value))


def _public_name(kind: type) -> str | None:
    """The shortest name under which the class can be imported, such as sklearn.svm.SVC."""
    packages = kind.__module__.split(".")
    if packages[0] in _INSTALLED_EVERYWHERE:
        for length in range(1, len(packages) + 1):
            module = ".".join(packages[:length])
            if getattr(sys.modules.get(module), kind.__name__, None) is kind:
                return f"{module}.{kind.__name__}"
    return None


def _object_recipe(value: Any) -> Recipe:
    try:
        # The copy keeps a later change to the user's object out of this sweep.
        value = copy.deepcopy(value)
        fingerprint = _fingerprint(value)
    except Exception as error:
        raise InputError(f"Cannot send {_describe(value)} to a worker: {error}") from error
    return {OBJECT: LiveObject(fingerprint, value), DESCRIPTION: _describe(value)}


def _describe(value: Any) -> str:
    # The repr of a function holds its address, which differs from run to run.
    return getattr(value, "__name__", None) or " ".join(repr(value).split())


def _fingerprint(value: Any) -> str:
    """A hash of the object and its code, which is the same in another process."""
    content = io.BytesIO()
    pickler = _StablePickler(content)
    pickler.dump(value)
    # A pickle holds the code of a notebook's class, but only the name of an imported one.
    return digest([content.getvalue().hex(), code_of_modules(pickler.modules)])[:16]


class _StablePickler(cloudpickle.Pickler):
    """Writes the same bytes for equal objects, and notes the modules that define their code."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def persistent_id(self, part: Any) -> bytes | None:
        if isinstance(part, type | FunctionType):
            self.modules.update(str(one.__module__) for one in getattr(part, "__mro__", [part]))
        if isinstance(part, ModuleType):
            self.modules.add(part.__name__)
        if type(part) is not str:
            return None
        # Leave out the random name that cloudpickle gives each class. Write every other string in
        # full, since pickle's back-references depend on whether equal strings are one object.
        is_random = part in cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID
        return b"" if is_random else ascii(part).encode()
