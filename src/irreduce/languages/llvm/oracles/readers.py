"""Chooses the LLVM that reads a module."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from irreduce.core.candidate import Candidate
from irreduce.core.failure import Failure, Hints, Place
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Probe, Probing
from irreduce.failures import verifier
from irreduce.languages.llvm.model.dialect import (
    FIRST_WITH_NEW_FLOATS,
    LAST_WITH_ONLY_TYPED_POINTERS,
    LAST_WITH_TYPED_POINTERS,
    has_typed_pointers,
)
from irreduce.languages.llvm.oracles import installs
from irreduce.languages.llvm.oracles.installs import Llvm, Respelling
from irreduce.languages.llvm.oracles.verifier import SCREEN, VerifierOracle
from irreduce.oracles.scripts import sources
from irreduce.oracles.tools import name_of

BACK_ENDS = ("llc", "clang", "clang++")
LLVM_TOOLS = re.compile(r"llc|clang.*|opt|lli|llvm-(?:as|dis|link|lto)|(?:\w+\.)?lld\S*|wasm-ld")
TARGET_FLAG = re.compile(r"--?(?:mtriple|march|target)")


def readers(data: bytes, options: Options) -> Iterator[Llvm]:
    """The LLVMs to try on a module, the likeliest first. Each is looked for only when needed."""
    if chosen := options.llvm or options.julia:
        yield installs.named(chosen)
    else:
        yield from all_readers(data, options)


def all_readers(data: bytes, options: Options) -> Iterator[Llvm]:
    seen: set[Llvm] = set()
    for llvm in _likeliest_first(data, options):
        if llvm not in seen and (llvm.in_process or not options.has_command):
            seen.add(llvm)
            yield llvm


def _likeliest_first(data: bytes, options: Options) -> Iterator[Llvm]:
    yield from of_command(options)
    if has_typed_pointers(data):
        speakers = [llvm for llvm in installs.installed() if speaks_typed_pointers(llvm)]
        # 16 reads `T*` as `ptr` without a word, and so misses the mistakes that older ones reject.
        yield from sorted(speakers, key=lambda s: max(s.version, LAST_WITH_ONLY_TYPED_POINTERS))
    yield installs.bundled()
    others = [llvm for llvm in installs.installed() if llvm.version != installs.bundled().version]
    yield from (llvm for llvm in others if llvm.version >= FIRST_WITH_NEW_FLOATS)
    older = (llvm for llvm in (installs.bundled(), *others) if llvm.version < FIRST_WITH_NEW_FLOATS)
    if newest := max(older, key=lambda llvm: llvm.version, default=None):
        respelling = Respelling(**vars(newest))
        yield from [respelling] * (respelling.readable(data) != data)
    yield from others


def speaks_typed_pointers(llvm: Llvm) -> bool:
    return llvm.version <= LAST_WITH_TYPED_POINTERS


def of_command(options: Options) -> Iterator[Llvm]:
    """Those whose tools the user's command or its scripts name."""
    paths = filter(None, map(shutil.which, tools_named(options)))
    return filter(None, map(installs.beside, paths))


def tools_named(options: Options) -> list[str]:
    return [word for word in _words(options) if LLVM_TOOLS.fullmatch(name_of(word))]


def compiles_for_the_triple(options: Options) -> bool:
    """Whether the command runs a back end, and leaves the choice of it to the module."""
    words = _words(options)
    has_back_end = any(name_of(word) in BACK_ENDS for word in words)
    return has_back_end and not any(map(TARGET_FLAG.fullmatch, words))


def parse_error(llvm: Llvm, data: bytes) -> Probing[Failure | None]:
    call = Call(Candidate({"input.ll": data}, "input.ll"), probe=SCREEN)
    outcome = yield Probe(VerifierOracle(llvm), call)
    failures = verifier.read(outcome.output)
    if outcome.status and not failures:  # Old LLVMs abort on a bad data layout, for one.
        said = outcome.output.strip().partition("\n")[0]
        return Failure("parse", said, said, (said,), Hints(places=(Place("input.ll", 0),)))
    return next((failure for failure in failures if failure.kind == "parse"), None)


def _words(options: Options) -> list[str]:
    found = sources(options.commands, Path.cwd()) if options.command else []
    return [word for source in found for word in source.mentions]
