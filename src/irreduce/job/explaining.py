"""Chooses what can be said of a result, by its language and its kind of failure."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from irreduce.core.explanation import Explanation, Role, Sentence, Site
from irreduce.core.failure import Failure, Place
from irreduce.core.program import Origin, Program
from irreduce.core.reduction import Reduction
from irreduce.job.inputs import as_plain_text

if TYPE_CHECKING:
    from irreduce.languages.llvm.model.module import Module

LIBRARY_PATH = re.compile(
    r"^/usr/(?:local/)?(?:include|lib|lib64|cuda[^/]*)/|/include/c\+\+/|/lib/clang/|^/rustc/"
    r"|/(?:site|dist)-packages/|/\.cargo/registry/|\.sdk/usr/"
)
MOST_SITES, MOST_REASONS = 6, 3


def explain(reduction: Reduction) -> Explanation:
    program, origin = reduction.program, reduction.program.origin()
    if module := module_of(program):
        from irreduce.languages.llvm.explanation.explain import explain as explain_module

        # With no lines in its origin, the module is no longer the input's text.
        original = module_of(reduction.task.program) if origin.lines else None
        found = explain_module(module, reduction.failure, original)
        found = replace(found, sites=_distinct(map(_located, found.sites)))
        if origin.lines and module.name not in origin.lines:
            found, origin = _as_logged(found, origin, as_plain_text(reduction.input.data))
    else:
        found = Explanation(sites=tuple(_reported(reduction)))
    if reduction.goal.failure.kind == "invalid-ir":
        found = replace(found, why=_cause(reduction), why_in_input=tuple(_reasons(reduction)))
    return replace(found, origin=origin)


def module_of(program: Program) -> "Module | None":
    """The LLVM module that a program is, or wraps."""
    from irreduce.languages.llvm.model.module import Module

    inner = getattr(program, "module", program)
    return inner if isinstance(inner, Module) else None


def _as_logged(found: Explanation, origin: Origin, log: bytes) -> tuple[Explanation, Origin]:
    """Mending a log's IR gives names to numbers and to what was cut off. The log has neither."""

    def is_logged(name: str) -> bool:
        return bool(re.search(rb"(?<![\w.])%s(?!\w)" % re.escape(name.lstrip("%").encode()), log))

    def logged(name: str) -> str:
        return name if is_logged(name) else re.sub(r"^%[vb](?=\d+$)", "%", name)

    sentences = (s._replace(quotes=tuple(map(logged, s.quotes))) for s in found.why_in_input)
    true = tuple(s for s in sentences if s.quotes and all(map(is_logged, s.quotes)))
    functions = tuple(
        f for f in origin.functions if re.search(rb'@"?' + re.escape(f.encode()), log)
    )
    return replace(found, why_in_input=true), replace(origin, functions=functions)


def _located(site: Site) -> Site:
    frames = tuple(place._replace(file=posixpath.normpath(place.file)) for place in site.frames)
    owns = [i for i, place in enumerate(frames) if _is_users(place)]
    # Line 0 is what a compiler gives code that it merged from several lines.
    own = next((i for i in owns if frames[i].line), owns[0] if owns else len(frames) - 1)
    return Site(site.role, frames, own)


def _is_users(place: Place) -> bool:
    if ".jl" not in place.file:
        return not LIBRARY_PATH.search(place.file)
    from irreduce.failures.julia_frames import frame

    return frame(place.function, place.file, place.line).is_users


def _distinct(sites: Iterable[Site]) -> tuple[Site, ...]:
    """Each line once, unless the failure gives it two parts."""
    kept: dict[tuple[Role, Place], Site] = {}
    for site in sites:
        is_new = all(place != site.place for _, place in kept)
        if site.role is not Role.KEPT or (is_new and site.place.line):
            kept.setdefault((site.role, site.place), site)
    return tuple(kept.values())


def _reported(reduction: Reduction) -> Iterator[Site]:
    if frames := _places(reduction, reduction.goal.failure):
        yield Site(Role.REPORTED, frames)


def _places(reduction: Reduction, failure: Failure) -> tuple[Place, ...]:
    """Those in the input's own files. A notebook's script has other lines than its file."""
    given, run = reduction.input.files, reduction.task.program.candidate.files
    places = failure.hints.places
    return tuple(p for p in places if p.file in given and given[p.file] == run.get(p.file))


def _cause(reduction: Reduction) -> tuple[Sentence, ...]:
    from irreduce.failures import invalid_ir

    errors = invalid_ir.read(reduction.failure.text)
    # Behind a bare address may be anything, an allocation as well as a C library.
    reasons = (reason for error in errors for reason in error.reasons)
    causes = [r.cause for r in reasons if r.callee or r.kind != invalid_ir.POINTER_CALL]
    return tuple(Sentence(f"The usual cause is {_advice(c.value)}.") for c in causes[:1])


def _reasons(reduction: Reduction) -> Iterator[Sentence]:
    """All of the input's reasons by source line: the user has to mend each of them."""
    from irreduce.failures import invalid_ir
    from irreduce.failures.julia_frames import Frame

    reasons = []
    for failure in reduction.original_failures:
        # A program's failure has its trace already mapped to lines of the input, cells and all.
        own = tuple(Frame(p.function, p.file, p.line, "Main") for p in _places(reduction, failure))
        for error in invalid_ir.read(failure.text):
            reasons += [r._replace(frames=own) if own and r.site() else r for r in error.reasons]
    groups = invalid_ir.by_site(dict.fromkeys(reasons))
    for site, group in list(groups.items())[:MOST_SITES]:
        names = list(dict.fromkeys(reason.callee or reason.kind for reason in group))
        listed = ", ".join(["{}"] * len(names[:MOST_REASONS]) + ["…"] * (len(names) > MOST_REASONS))
        yield Sentence(
            f"{'At {}' if site else 'With no line of yours'}, {len(group)} "
            f"reason{'s' * (len(group) > 1)} ({listed}): "
            f"usually {_braced(invalid_ir.likeliest_cause(group).description)}",
            (*([posixpath.normpath(site.where)] if site else []), *names[:MOST_REASONS]),
        )
    if more := len(list(groups)[MOST_SITES:]):
        yield Sentence(f"{more} more line{'s have' if more > 1 else ' has'} reasons: see --list")


def _advice(words: tuple[str, str]) -> str:
    return _braced("; ".join(words))


def _braced(text: str) -> str:
    """As a template, since advice may mention a type such as Union{}."""
    return text.replace("{", "{{").replace("}", "}}")
