"""Finding the LLVMs on this machine."""

import functools
import glob
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from irreduce.core.errors import UsageError
from irreduce.languages.llvm.model.dialect import BITCODE_MAGIC, FIRST_WITH_NEW_FLOATS
from irreduce.oracles.tools import version_of

# Where package managers put the LLVMs that are not the default one.
PREFIXES = ("/usr/lib/llvm-*", "/usr/lib64/llvm*", "/usr/lib/llvm/*", "/opt/homebrew/opt/llvm*")
LINKED_LIBRARY = re.compile(rb"libLLVM[-\w.]*\.(?:so|dylib)[.\w]*")
VERSION_IN_NAME = re.compile(r"(?:LLVM-|\.so\.)(\d\d|[7-9])(?!\d)")
DYNAMIC_SECTION_BYTES = 4 << 20
BUNDLED = {50: 22}
"""The LLVM of llvmlite 0.N, where its own builds agree on one."""


@dataclass(frozen=True)
class Llvm:
    """With neither a library nor a folder of tools, it is llvmlite's."""

    version: int
    library: str | None = None
    folder: str | None = None
    """Holds `opt` and `llc`."""
    suffix: str = ""
    """What Debian appends to the tools' names."""

    def __str__(self) -> str:
        where = self.library or (self.folder and self.tool("opt")) or "llvmlite"
        return f"LLVM {self.version} ({where})"

    @property
    def in_process(self) -> bool:
        return bool(self.library) or not self.folder

    def readable(self, data: bytes) -> bytes:
        """What it is given for a module."""
        return data

    def for_the_user(self, data: bytes) -> "Llvm":
        """The one whose tools read the module as it is."""
        return self if self.readable(data) == data else Llvm(FIRST_WITH_NEW_FLOATS)

    def tool(self, name: str) -> str:
        """The shortest way to run one of its tools; or, without them, what a user would install."""
        versioned = f"{name}-{self.version}"
        if not self.folder:
            return versioned if shutil.which(versioned) else name
        path = os.path.join(self.folder, name + self.suffix)
        on_path = (
            n for n in (versioned, name) if (found := shutil.which(n)) and _same(found, path)
        )
        return next(on_path, path)


@dataclass(frozen=True)
class Respelling(Llvm):
    """Stands in for an LLVM that is newer than any here."""

    def __str__(self) -> str:
        return f"{super().__str__()} with newer syntax respelled"

    def readable(self, data: bytes) -> bytes:
        from irreduce.languages.llvm.model.respelling import respelled

        return data if data.startswith(BITCODE_MAGIC) else respelled(data)


def _same(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


@functools.cache
def bundled() -> Llvm:
    """llvmlite's, named without the cost of loading it."""
    import llvmlite

    if version := BUNDLED.get(int(llvmlite.__version__.split(".")[1])):
        return Llvm(version)
    from llvmlite import binding

    return Llvm(binding.llvm_version_info[0])


@functools.cache
def installed() -> tuple[Llvm, ...]:
    """One for each version, the newest first."""
    folders = os.get_exec_path() + [f"{p}/bin" for pattern in PREFIXES for p in glob.glob(pattern)]
    paths = (p for f in folders for p in sorted(glob.glob(f"{glob.escape(f)}/opt*")))
    tools = (os.path.realpath(p) for p in paths if re.fullmatch(r"opt(-\d+)?", os.path.basename(p)))
    found: dict[int, Llvm] = {}
    for llvm in filter(None, map(beside, dict.fromkeys(tools))):
        found.setdefault(llvm.version, llvm)
    return tuple(found[version] for version in sorted(found, reverse=True))


def beside(tool: str) -> Llvm | None:
    """The LLVM that a program such as `opt`, `llc` or `clang` belongs to."""
    path = Path(os.path.realpath(tool))
    try:
        with path.open("rb") as program:
            linked = LINKED_LIBRARY.search(program.read(DYNAMIC_SECTION_BYTES))
    except OSError:
        return None
    name = linked[0].decode() if linked else None
    places = (path.parent.parent / lib / name for lib in ("lib", "lib64") if name)
    library = next((str(place) for place in places if place.exists()), name)
    number = VERSION_IN_NAME.search(name or "") or re.search(
        r"version (\d+)", version_of(tool) or ""
    )
    suffix = re.search(r"-\d+$", path.name)
    suffixes = (s for s in (suffix[0] if suffix else "", "") if (path.parent / f"opt{s}").exists())
    chosen = next(suffixes, None)
    if not number or (chosen is None and not library):
        return None
    return Llvm(int(number[1]), library, None if chosen is None else str(path.parent), chosen or "")


def named(name: str) -> Llvm:
    """What `--llvm` means: a version, an `opt`, a `libLLVM`, or a `julia`."""
    if re.fullmatch(r"\d+(\.\d+)*", name):
        version = int(name.partition(".")[0])
        choices = (*installed(), bundled())
        if llvm := next((llvm for llvm in choices if llvm.version == version), None):
            return llvm
        versions = ", ".join(map(str, sorted({llvm.version for llvm in choices})))
        raise UsageError(
            f"LLVM {version} is not installed (found: {versions}): install it, for example with "
            f"apt install llvm-{version}, or give --llvm the path of its opt"
        )
    found = shutil.which(name) or name
    path = Path(os.path.realpath(os.path.join(found, "bin/opt") if os.path.isdir(found) else found))
    if not path.is_file():
        raise UsageError(
            f"--llvm {name} does not exist: give a version, an opt, a libLLVM or a julia"
        )
    if "julia" in path.name:
        path = _julias_library(path)
    if "libLLVM" in path.name:
        number = VERSION_IN_NAME.search(path.name) or re.search(r"llvm\W?(\d+)", str(path))
        return Llvm(int(number[1]) if number else 0, str(path))
    if llvm := beside(str(path)):
        return llvm
    raise UsageError(
        f"--llvm {name} is no part of an LLVM: give a version, an opt, a libLLVM or a julia"
    )


def _julias_library(julia: Path) -> Path:
    """Asked of Julia itself, since `julia` is often only a launcher."""

    code = 'using Libdl; print(first(filter(contains("libLLVM"), Libdl.dllist())))'
    try:
        said = subprocess.run(
            [julia, "--startup-file=no", "-e", code], capture_output=True, text=True, timeout=120
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        said = ""
    if not os.path.isfile(said):
        raise UsageError(
            f"{julia} did not say where its LLVM is: give --llvm its lib/julia/libLLVM"
        )
    return Path(os.path.realpath(said))
