"""Exceptions. Each message is one sentence that names the cause."""

import re

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def escape_controls(message: str) -> str:
    """Replace line breaks, terminal escapes and bidirectional overrides by their Python escapes."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], message)


class CptmError(Exception):
    """Base class of every error that cptm-rs raises deliberately.

    Each positional argument is one line of the message. Control characters within a line are
    escaped, including line breaks, because messages quote user input.
    """

    def __str__(self) -> str:
        return "\n".join(escape_controls(str(line)) for line in self.args)


class InputError(CptmError, ValueError):
    """The data cannot be used as given."""


class SettingError(CptmError, ValueError):
    """An argument has an invalid value."""


class FileFormatError(CptmError, ValueError):
    """A saved model, corpus or tagger is damaged, or comes from a newer release."""


class OutputError(CptmError, OSError):
    """The output cannot be written to the given path."""


class TooLargeError(CptmError, MemoryError):
    """The estimated memory use exceeds this machine's memory."""


class ClusterError(CptmError, RuntimeError):
    """The Ray cluster cannot be reached, or has failed."""


class WorkerLostError(ClusterError):
    """A sharded fit lost a worker and must resume from its checkpoint."""


class NotFittedError(CptmError, ValueError, AttributeError):
    """A model's results were accessed before `fit`."""
