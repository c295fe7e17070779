"""What irreduce asks of a language. docs/architecture.md shows how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeVar

from irreduce.core.candidate import Files
from irreduce.core.explanation import REPORTED, Explanation, Site
from irreduce.core.failure import Failure
from irreduce.core.growth import Best, Trial
from irreduce.core.input import Input
from irreduce.core.lowering import Above, Lowering
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Oracle, Outcome, Probe, Probing
from irreduce.core.reduction import Reduction
from irreduce.core.task import Task

T = TypeVar("T")
Proposals = Generator[Task | Probe, Outcome, T]
"""`outcome = yield task` comes back only if the task did not show the user's failure."""


@dataclass(frozen=True)
class SideFile:
    """Something in the input that the user will need, though it is not what gets reduced."""

    PATH: ClassVar[str] = "\0"
    suffix: str
    data: bytes
    note: str
    """What to tell them, with `PATH` for where it is written."""


@dataclass(frozen=True)
class Context:
    options: Options
    note: Callable[[str], None]
    ask: Callable[[Oracle, Call], Outcome]
    """For a task's screen and export. `prepare` itself yields a probe."""
    cleanup: ExitStack
    """Closed when the run ends."""
    leave: Callable[[SideFile], None] = lambda file: None
    """The command line writes it beside the result, or in the place of one."""
    is_late: Callable[[], bool] = lambda: False
    """Whether `--time-limit` has passed."""
    is_saved_result: bool = False
    """The input is what a saved run had reached, so only its program is wanted."""


@dataclass(frozen=True, kw_only=True)
class Reproducer:
    """A result in a report, as its reproduce.sh runs it."""

    name: str
    data: bytes
    tools: Sequence[str]
    """The programs and plugins that the command names, as they are found on this machine."""
    words: Sequence[str] | None
    """The command, if it is one tool with fixed arguments and needs no other file."""
    outcome: Outcome | None
    """None where the script was not seen to show the failure."""
    lacks_tool: bool
    """There is a command, but it could not be run here."""
    run: Callable[[bytes], Outcome]
    """Runs the script on other content."""
    mask: Callable[[bytes], bytes]
    """Crosses out what is private."""


class Link(NamedTuple):
    title: str
    url: str


class Language(ABC):
    """Each language's class is imported at start-up, so its methods import what they need."""

    flags: ClassVar[tuple[str, ...]] = ()
    """The options that it takes, of those that only some languages do."""
    parts: ClassVar[str] = (
        r"""(?P<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|(?P<word>\w+|[^\x00-\x7f])"""
    )
    """In a report's excerpts, a `string` or `word` shows only if the result has it, and a
    `comment` never does."""

    @abstractmethod
    def claims(self, source: Input, options: Options) -> bool: ...

    def get_ready(self, name: str, options: Options, cleanup: ExitStack) -> None:
        """Start what an input of this name is likely to need, while irreduce itself still loads."""
        return

    @abstractmethod
    def prepare(self, source: Input, context: Context) -> Proposals[None]:
        """Yield the possible tasks, likeliest first. Look tools up, but do not run the input.

        The first task to show the user's failure is chosen. If none does, the last is.
        """

    def regrow(self, best: Best, trial: Trial, context: Context) -> Iterator[Best]:
        """Once no edit works: try larger programs, and yield each result that is better."""
        yield from ()

    def blame(self, best: Best, options: Options) -> Probing[Sequence[str]]:
        """For `--reduce-passes`, where a result has no pipeline of its own: the guilty passes."""
        yield from ()
        return ()

    def explain(self, reduction: Reduction) -> Explanation:
        places = reduction.places_in_input(reduction.goal.failure)
        sites = (Site(REPORTED, places),) if places else ()
        return Explanation(sites=sites, origin=reduction.program.origin())

    def listing(self, failures: Sequence[Failure]) -> str | None:
        """What `--list` prints, if the language can do better than a row for each failure."""
        return None

    def lower(self, above: Above) -> Lowering:
        """For `--emit-ir`: what the program hands to its compiler."""
        yield from ()
        return ""

    def telling_words(self, reduction: Reduction) -> list[str]:
        """For `--anonymize`: what in the result may still give something away."""
        return []

    def kept_names(self, reduction: Reduction) -> str:
        """What `--anonymize` never touches, as a phrase."""
        return ""

    def portable(self, reduction: Reduction) -> Files | None:
        """The result as one text file, if the stock tools take that for whatever it is."""
        return None

    def input_texts(self, reduction: Reduction) -> Files:
        """The texts that an origin's line numbers count in."""
        return {**reduction.task.program.candidate.files, **reduction.input.files}

    def regression_test(self, failure: Failure, reproducer: Reproducer) -> tuple[Files, str]:
        """A test for the tool's own suite, and a sentence on how it fared."""
        return {}, ""

    def link(self, reproducer: Reproducer, versions: Mapping[str, str]) -> Link | None:
        """Where to see the failure in a browser."""
        return None
