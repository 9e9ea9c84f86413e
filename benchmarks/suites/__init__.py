"""Each suite is a module with a one-line docstring and a function `measure(run)`."""

from importlib import import_module

# `rows` is first because it reports the peak memory of the whole process.
_NAMES = (
    *("rows", "planted", "rare", "shape", "mllib", "passes", "counting", "startup", "features"),
    *("noise", "ranking", "derived", "accuracy", "large", "unseen", "orange", "jrip"),
)
SUITES = {name: import_module(f"{__name__}.{name}") for name in _NAMES}
