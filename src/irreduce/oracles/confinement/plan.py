"""What irreduce asks of a supervisor's confinement, and what the supervisor answers."""

from typing import NamedTuple

# Under the scratch folder.
MIRROR, VIEW, LAYERS, TMP, CACHE = "root", "view", "layers", "tmp", "cache"


class Plan(NamedTuple):
    """Paths are absolute, with links resolved."""

    scratch: str = ""
    confines: bool = True
    """False for an input that is only compiled: then writes by absolute path are real."""
    sandbox: bool = False
    overlays: bool = True
    """False where a call must see the machine's own mounts."""
    input: str = ""
    homes: tuple[str, ...] = ()
    """The working directory, and the folder that holds the candidate."""
    absent: tuple[str, ...] = ()
    """The input's files and folders, where the candidate's are to take their place."""
    anchors: tuple[str, ...] = ()
    """Other folders that calls are likely to write in."""
    writable: tuple[str, ...] = ()
    named: tuple[str, ...] = ()
    """How the absolute paths in the user's command and scripts begin."""
    scripts: tuple[str, ...] = ()
    """The file names of those scripts."""
    logs: tuple[str, ...] = ()
    """The files that they redirect to. Without a watcher, only those writes are known as theirs."""
    began: float = 0.0
    """When the run did. What is older is the user's, and no script of theirs made it."""


class Means(NamedTuple):
    """What a supervisor has found to work on its machine."""

    overlays: bool = False
    landlock: bool = False
    watcher: bool = False
