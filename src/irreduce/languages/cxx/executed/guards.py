"""The guards for C and its kin: sanitizers, and the warnings that catch what those do not."""

import os
import shutil
from collections.abc import Iterator

from irreduce.failures.undefined import CLANG_WARNINGS, GCC_WARNINGS
from irreduce.languages.cxx.executed.build import PROGRAM, Build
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


def without_false_alarms(build: Build, usual: list[list[Guard]]) -> list[list[Guard]]:
    """For where MemorySanitizer is missing, or objects to the input and so to any candidate."""
    addresses, reads = usual
    compilers = [[name, *["--driver-mode=g++"] * build.is_cxx] for name in clangs()[:1]]
    compilers.append(["g++" if build.is_cxx else "gcc"])
    valgrind = build.run.replace(PROGRAM, f'valgrind -q --log-file="$PROBE.log.%p" {PROGRAM}')
    watched = [Guard("valgrind", build.command([*c, "-w"]), valgrind) for c in compilers]
    twice = [_filling(build, compiler) for compiler in compilers]
    return (
        [addresses, [*watched, *twice]] if shutil.which("valgrind") else [addresses, reads, twice]
    )


def _filling(build: Build, compiler: list[str]) -> Guard:
    """The output may not depend on whether unwritten memory holds zeros or junk."""
    fills = (("junk", JUNK), ("zeros", "-ftrivial-auto-var-init=zero"))
    builds = (
        f'{build.command([*compiler, "-w", flag])} && mv {PROGRAM} "$PROBE.{name}"'
        for name, flag in fills
    )
    # glibc fills what malloc gives with the complement of this.
    zeros, junk = (
        f'$( (cp "$PROBE.{name}" {PROGRAM}; export MALLOC_PERTURB_={byte}; {build.run}\n) | cksum)'
        for name, byte in (("zeros", 255), ("junk", 85))
    )
    said = "echo ': runtime error: output that depends on unwritten memory'"
    run = f'a={zeros}; [ "$a" = "{junk}" ] || [ "$a" != "{zeros}" ] || {said}'
    return Guard("runs with zeros and with junk in unwritten memory", " && ".join(builds), run)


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
