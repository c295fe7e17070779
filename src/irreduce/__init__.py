"""Turn a compiler failure into a minimal reproducer.

These names are the whole public API. Every other module is private, and may change.
"""

from irreduce.api import Result, reduce
from irreduce.core.errors import IrreduceError, NotReproducedError, UsageError

__all__ = ["IrreduceError", "NotReproducedError", "Result", "UsageError", "reduce"]
