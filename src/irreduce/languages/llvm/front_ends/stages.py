"""The stock checks for a module, by how far its front end got with it."""

import os
from collections.abc import Iterator, Sequence

from irreduce.core.lowering import Lowered
from irreduce.languages.llvm.front_ends.compiles import stock
from irreduce.languages.llvm.oracles import installs
from irreduce.languages.llvm.oracles.installs import Llvm


def reader_of(version: int) -> Llvm | None:
    """The installed LLVM of that version, or else the next, which reads its IR too."""
    newer = (llvm for llvm in installs.installed() if llvm.version >= version)
    return min(newer, key=lambda llvm: llvm.version, default=None)


def in_the_back_end(
    module: bytes, llvm: Llvm | None, level: str, flags: Sequence[str] = ()
) -> Iterator[Lowered]:
    """`level` is the front end's, such as `2` or `z`."""
    if module and llvm and llvm.folder:
        usual = [f"-O{level}"] * (level in "013")
        pic = ["-relocation-model=pic"] * (b'"PIC Level"' in module)
        # The shortest command that does it is the one to report.
        every = (*flags, *pic, "-filetype=obj")
        for more in dict.fromkeys([(), (*flags,), every[:-1], every]):
            run = stock(llvm.tool("llc"), *usual, *more, "-o", os.devnull)
            yield Lowered(module, run=run)


def before_the_passes(
    module: bytes, llvm: Llvm | None, level: str, flags: Sequence[str] = ()
) -> Iterator[Lowered]:
    """The front end may have made invalid IR, or the optimizer fails."""
    if module:
        yield Lowered(
            module, llvm=(llvm.tool("opt") if llvm.folder else llvm.library) if llvm else None
        )
    if module and llvm and llvm.folder:
        for more in dict.fromkeys([(), (*flags,)]):
            run = stock(llvm.tool("opt"), f"-passes=default<O{level}>", *more, "-disable-output")
            yield Lowered(module, run=run, reduce_passes=True)
