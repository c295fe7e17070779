"""The guards for C and its kin: sanitizers, and the warnings that catch what those do not."""

import os
import shutil
from collections.abc import Iterator

from irreduce.failures.undefined import CLANG_WARNINGS, GCC_WARNINGS
from irreduce.languages.cxx.executed.build import Build
from irreduce.languages.cxx.validity import clangs
from irreduce.oracles.guards import Guard

# With these, an index is checked against a container's size and not its capacity. And std::string
# is compiled into the program, where MemorySanitizer can see its writes.
CHECKED_LIBRARY = "-D_GLIBCXX_ASSERTIONS"
# What was never written then holds other bytes than in the good run, and so changes the output.
JUNK = "-ftrivial-auto-var-init=pattern"
UNDEFINED = "-fsanitize=undefined,float-cast-overflow"
# Each that cannot link its sanitizers costs a build at the start.
MOST_CLANGS = 3


def choices(build: Build) -> list[list[Guard]]:
    if build.is_cuda:
        return [list(_through_nvcc(build))]
    names = clangs()[:MOST_CLANGS]
    warnings = ["-Wno-everything", *(f"-W{name}" for name in CLANG_WARNINGS)]
    # Since version 16 these are errors, which would leave old code without a guard.
    warnings += (f"-Wno-error={name}" for name in CLANG_WARNINGS)
    addresses, reads = [], []
    for name in names:
        clang = [name, *["--driver-mode=g++"] * build.is_cxx, CHECKED_LIBRARY]
        words = [*clang, *warnings, JUNK, "-fsanitize=address", UNDEFINED]
        addresses.append(_sanitizing(f"{name}'s", build, words))
        # Without the second, it lets an unwritten value be printed. Older versions lack it.
        for eager in (["-fsanitize-memory-param-retval"], []):
            command = build.command([*clang, "-w", "-fsanitize=memory", *eager])
            reads.append(Guard(f"{name}'s MemorySanitizer", command, build.run))
    if shutil.which(gcc := "g++" if build.is_cxx else "gcc"):
        addresses += (_sanitizing("gcc's", build, [gcc, *flags]) for flags in _for_gcc())
    return [addresses, reads]


def _through_nvcc(build: Build) -> Iterator[Guard]:
    for flags in _for_gcc():
        # nvcc splits what it hands on at commas.
        split = (part for flag in flags for part in flag.replace(",", " -fsanitize=").split())
        words = [build.compiler, *(word for flag in split for word in ("-Xcompiler", flag))]
        yield _sanitizing(f"{os.path.basename(build.compiler)}'s host compiler's", build, words)


def _for_gcc() -> Iterator[list[str]]:
    flags = [CHECKED_LIBRARY, *(f"-W{w}" for w in GCC_WARNINGS), "-fsanitize=address", UNDEFINED]
    # As a shared library beside the other, UndefinedBehaviorSanitizer ignores its log_path.
    yield [*flags, JUNK, "-static-libasan", "-static-libubsan"]
    yield flags


def _sanitizing(whose: str, build: Build, words: list[str]) -> Guard:
    name = f"{whose} AddressSanitizer, UndefinedBehaviorSanitizer and warnings"
    return Guard(name, build.command(words), build.run, compares=True)
