"""What the user is told about their calls' writes, and when those make the failure doubtful."""

import errno
import os
import re
import shlex
from collections.abc import Sequence

from irreduce.core import shell
from irreduce.core.errors import UsageError
from irreduce.core.events import Note, Observer
from irreduce.core.failure import Failure
from irreduce.core.input import Input
from irreduce.core.language import Context
from irreduce.core.options import Options
from irreduce.core.oracle import Confinement, Outcome, Writes
from irreduce.report.wording import clipped

SHOWN_PATHS, SHOWN_COLUMNS = 3, 200
# Libraries keep state here, and go on without it.
CACHE = re.compile(r"/\.(?:cache|config|local/share|julia|nv|triton|cupy)(?:/|$)")
COMPILED = re.compile(r"/(?:__pycache__|compiled/v[\d.]+)(?:/|$)")
# The errors that confinement can cause without the supervisor's knowing.
UNSEEN_ERRORS = {
    Confinement.DISCARDS: (errno.EXDEV, errno.EROFS, errno.EOVERFLOW, errno.EBUSY, errno.ENOSPC),
    Confinement.DENIES: (errno.EXDEV, errno.EROFS),
}
DENIALS = (errno.EACCES, errno.EPERM)
LINKED_FOLDER = "Cannot call rmtree on a symbolic link"
QUOTED_PATH = re.compile(r"""["'\u2018]([^"'\u2019\n]+)["'\u2019]|(/[^\s"':,()]+)""")
UNCONFINED = (
    "Edited copies of {label} are about to run UNCONFINED, since {why}. One of them may change or "
    "delete any of your files. Press Ctrl-C now unless you have a backup or are in a container."
)


def announce(writes: Writes, source: Input, options: Options, observe: Observer) -> None:
    """After the input's first run, and so before any edited copy runs."""
    label, has_command = source.label, bool(options.run or options.test)
    if writes.confinement is Confinement.UNAVAILABLE:
        why = "this machine offers neither user namespaces nor Landlock"
        why = "`test` is a function in your process" if callable(options.test) else why
        observe(Note(UNCONFINED.format(label=label, why=why)))
    elif writes.confinement and has_command and not options.sandbox:
        from irreduce.oracles.execution import launchers

        for launcher in launchers(options)[:1]:
            observe(Note(UNCONFINED.format(label=label, why=f"{launcher} may start them")))
    if writes.confinement and (paths := _own_files(writes.discarded, options)):
        observe(
            Note(
                f"Discarding the writes of {label} to {_listed(paths)}. "
                "To make some real, add --writable PATH."
            )
        )
    if source.is_folder and has_command:
        rooted = (name for name, data in source.files.items() if bytes(source.path) in data)
        if name := next(rooted, None):
            observe(
                Note(
                    f"{name} holds the absolute path of {label}, which leads a copy to the "
                    f"original's files. Check the result in the place of {label}."
                )
            )


def refuse_a_failure_of_confinement(
    outcome: Outcome, failures: Sequence[Failure], label: str, context: Context
) -> None:
    """A program may swallow a denial and fail later, so only --oracle can vouch for a failure."""
    options = context.options
    if not (writes := outcome.writes):
        return
    said = "\n".join(failure.text for failure in failures) or outcome.output
    denied = [p for p in writes.denied if p in said or not (CACHE.search(p) or COMPILED.search(p))]
    symptom = _symptom(outcome.output, writes)
    if not denied and not symptom:
        return
    signs = [*denied, *_phrases(writes), *map(os.strerror, DENIALS)]
    if options.oracle and failures and not any(sign in failures[0].text for sign in signs):
        if denied:
            context.note(f"The write to {_listed(denied)} is denied; --writable would allow it.")
        return
    line, paths = symptom or ("", [])
    cause = f"is denied a write to {_listed(denied)}" if denied else f"meets an error ({line})"
    place = shlex.quote(next(iter(_outermost(denied or paths)), "PATH"))
    remedy = f"add --writable {place} if edited copies may change or delete what is there"
    if LINKED_FOLDER in line and not denied:
        remedy = "name that folder with --with, and not with --writable"
    other = "" if options.oracle else " If your failure is another one, name it with --oracle."
    raise UsageError(
        f"{label} {cause} under confinement, so its failure may not be the one that you saw. "
        f"Take that write out, or {remedy}.{other}"
    )


def _phrases(writes: Writes) -> list[str]:
    if writes.confinement not in UNSEEN_ERRORS:
        return []
    is_blind = writes.confinement is Confinement.DENIES and not writes.is_watched
    errors = (*UNSEEN_ERRORS[writes.confinement], *(DENIALS if is_blind else ()))
    return [*map(os.strerror, errors), LINKED_FOLDER]


def _symptom(output: str, writes: Writes) -> tuple[str, list[str]] | None:
    """The last line that tells of such an error, with its paths, unless the error is real."""
    phrases = "|".join(map(re.escape, _phrases(writes)))
    for line in reversed(re.findall(rf"(?im)^.*(?:{phrases}).*$", output) if phrases else ()):
        paths = [os.path.abspath(quoted or bare) for quoted, bare in QUOTED_PATH.findall(line)]
        if not paths or _would_work(paths):
            return clipped(line.strip(), SHOWN_COLUMNS), paths
    return None


def _would_work(paths: Sequence[str]) -> bool:
    places = []
    for path in paths:
        while not os.path.exists(path):
            path = os.path.dirname(path)
        places.append(path)
    writable = [place for place in places if os.access(place, os.W_OK)]
    return len({os.stat(place).st_dev for place in writable}) == 1


def _outermost(paths: Sequence[str]) -> list[str]:
    known = set(paths)
    return [path for path in paths if os.path.dirname(path) not in known]


def _own_files(paths: Sequence[str], options: Options) -> list[str]:
    """Without what a compiler has made."""
    from irreduce.oracles.execution import built_programs

    built = {os.path.basename(name) for name in built_programs(shell.parse(options.commands))}
    return [p for p in paths if not (COMPILED.search(p) or os.path.basename(p) in built)]


def _listed(paths: Sequence[str]) -> str:
    paths = [path.removeprefix(os.path.join(os.getcwd(), "")) for path in _outermost(paths)]
    return ", ".join(paths[:SHOWN_PATHS]) + " and more" * (len(paths) > SHOWN_PATHS)
