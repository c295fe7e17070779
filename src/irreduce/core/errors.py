"""What can go wrong. Each message names the cause and the next step."""


class IrreduceError(Exception):
    """The base of every error that irreduce raises on purpose."""


class UsageError(IrreduceError):
    """An option is wrong, a tool is missing, or a file cannot be read or written."""


class NotReproducedError(IrreduceError):
    """The input does not show the failure, or holds nothing to reduce."""
