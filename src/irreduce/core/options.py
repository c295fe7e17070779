"""What the user asked for."""

import os
import posixpath
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from irreduce.core.errors import UsageError


def memory_size(text: str) -> int:
    """The bytes in a size such as `8G`."""
    size = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) ?([KMGT])I?B?", text.upper())
    if not size:
        raise UsageError(f"--memory-limit is {text}: give a size with its unit, such as 500M or 8G")
    return int(float(size[1]) * (1 << 10 * ("KMGT".index(size[2]) + 1)))


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each field is a flag of the same name; docs/options.md describes them."""

    oracle: str | None = None
    regex: bool = False
    loose: bool = False
    hang: bool = False
    run: str | None = None
    test: str | Callable[[Path], object] | None = None
    with_paths: tuple[Path, ...] = ()
    llvm: str | None = None
    gpu: str | None = None
    python: str | None = None
    julia: str | None = None
    entry: str | None = None
    reduce_passes: bool = False
    emit_ir: bool = False
    output: Path | None = None
    anonymize: bool = False
    jobs: int | None = None
    timeout: float | None = None
    time_limit: float | None = None
    memory_limit: int | None = None
    sandbox: bool = False
    resume: bool = False
    scheduler: str | None = None
    writable: tuple[Path, ...] = ()
    unconfined: bool = False
    test_arg: tuple[str, ...] = ()
    keep_package: tuple[str, ...] = ()
    good: tuple[str, ...] = ()
    retries_input: bool = True
    """Not a flag: whether an input that does not fail is run again, in case that was chance."""

    def __post_init__(self) -> None:
        for broken, why in (
            (self.oracle == "", "--oracle is empty: give some text of the failure, or omit it"),
            (self.run is not None and not self.run.strip(), "--run is empty: give a command"),
            (self.test == "", "--test is empty: give a script"),
            (
                self.test_arg and not isinstance(self.test, str),
                "--test-arg goes to a --test script: name one",
            ),
            (self.regex and not self.oracle, "--regex needs a pattern: add --oracle PATTERN"),
            (self.run and self.test, "--run and --test both decide the failure: keep one"),
            (not all(map(str.strip, self.good)), "--good is empty: give a command"),
            (
                self.good and not self.run,
                "--good needs --run 'CMD {}', which prints the wrong thing",
            ),
            (self.run in self.good, "--good and --run are the same command: make them differ"),
            (
                self.good and self.hang,
                "--good and --hang conflict: put `timeout 5` in --run instead",
            ),
            (self.good and self.emit_ir, "--good and --emit-ir conflict: give the IR as the input"),
            (self.hang and not self.timeout, "--hang needs --timeout SECONDS to tell a hang"),
            (self.sandbox and self.unconfined, "--sandbox and --unconfined conflict: keep one"),
            (self.reduce_passes and self.test, "--reduce-passes needs --run, not --test"),
        ):
            if broken:
                raise UsageError(why)
        for flag, number in (
            ("-j", self.jobs),
            ("--timeout", self.timeout),
            ("--time-limit", self.time_limit),
            ("--memory-limit", self.memory_limit),
        ):
            if number is not None and not 0 < number < float("inf"):
                raise UsageError(f"{flag} is {number}: give a number above zero")
        if self.entry:
            object.__setattr__(self, "entry", posixpath.normpath(self.entry))
        _ = self.wanted  # A bad pattern is refused before any work is done.

    @cached_property
    def wanted(self) -> re.Pattern[str] | None:
        if self.oracle is None:
            return None
        try:
            return re.compile(self.oracle if self.regex else re.escape(self.oracle), re.MULTILINE)
        except (re.error, RecursionError, OverflowError) as error:
            raise UsageError(
                f"--oracle is not a valid pattern ({error}): fix it, or drop --regex"
            ) from None

    @property
    def has_command(self) -> bool:
        return self.run is not None or self.test is not None

    @property
    def command(self) -> str:
        """The text of `--run`, or what runs the `--test` script."""
        if not isinstance(script := self.test, str):
            return self.run or ""
        operands = " ".join([*map(shlex.quote, self.test_arg), "{}"])
        if not os.path.isfile(script):  # A program on PATH, or one with arguments.
            return script.replace("{}", operands) if "{}" in script else f"{script} {operands}"
        if not os.access(script, os.X_OK):
            remedy = f"run chmod +x {shlex.quote(script)}"
            raise UsageError(f"--test {script} is not executable: {remedy}")
        return shlex.quote(script if os.sep in script else f"./{script}") + f" {operands}"

    @property
    def commands(self) -> str:
        """All that a call runs, as one script."""
        return "\n".join([self.command, *self.good])

    @property
    def writable_paths(self) -> list[Path]:
        return [Path(os.path.realpath(path)) for path in self.writable]
