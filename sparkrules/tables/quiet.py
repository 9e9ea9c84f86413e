"""Keeping PySpark's warning about pandas 3 from our users."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_pandas_warning() -> Iterator[None]:
    """PySpark warns wherever it might convert to pandas. Our calls are tested under pandas 3."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
        yield
