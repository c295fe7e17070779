"""The IR in a log: what `--mlir-print-ir-before` and the like print, and crash reproducers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from irreduce.languages.mlir.model import lists
from irreduce.languages.mlir.model.lexer import Range
from irreduce.languages.mlir.model.tree import Tree

BANNER = re.compile(
    r"(?m)^// -----// IR Dump (Before|After) (\S*[^\s:]):?( Failed)?"
    r"(?: \(([\w-]+)\)| ([a-z][\w-]+))?.*\n"
)
# An operation with a region, or an alias.
BEGINNING = r'(?:[#!][\w$.-]+ = |(?:module|"?\w+\.[\w.]+"?)[ (].*\{$)'
IR = re.compile(rf"(?m)^{BEGINNING}.*\n?(?:(?:{BEGINNING}|[ \t}}^]|\{{-#|#-\}}).*\n?|\n)*")
REPRODUCER = re.compile(r"(?m)^\{-#\s+external_resources:\s*\{\s*mlir_reproducer")
ERROR = re.compile(r"(?m)^(?!\s).*(?:error: |LLVM ERROR|Assertion .*failed|Stack dump)")


class Dump(NamedTuple):
    span: Range
    title: str
    flag: str = ""
    """Of the pass that it was printed before."""
    is_failed: bool = False
    symbol: str = ""
    """Of its root, such as a function."""


def dumps(log: str) -> list[Dump]:
    """The likeliest first: a reproducer; the last dump before the error; the first, on which the
    whole pipeline fails; the last of each function, since threads delay their errors; the others.
    What a failed pass has left comes last."""
    found, banners = [], list(BANNER.finditer(log))
    for banner, following in zip(banners, [*banners[1:], None], strict=False):
        if ir := IR.match(log, banner.end()):
            title = f"the IR dump {banner[1].lower()} {banner[2]}"
            upcoming = banner if banner[1] == "Before" else following
            flag = upcoming and (upcoming[4] or upcoming[5])
            root = re.search(r'@[\w$.]+|sym_name = "[^"]*"', ir[0])
            symbol = re.sub(r'^(?:@|sym_name = ")|"$', "", root[0]) if root else ""
            found.append(Dump(Range(*ir.span()), title, flag or "", bool(banner[3]), symbol))
    failed_at = error.start() if (error := ERROR.search(log)) else len(log)
    sound = [dump for dump in found if not dump.is_failed]
    before = [dump for dump in sound if dump.span.start < failed_at][::-1]
    failed = [dump for dump in found if dump.is_failed]
    last = {dump.symbol: dump for dump in reversed(before)}
    guilty = [last[dump.symbol] for dump in failed[:1] if dump.symbol in last]
    ordered = [
        *guilty,
        *before[:1],
        *sound[:1],
        *reversed(last.values()),
        *before,
        *reversed(sound),
    ]
    return [*_reproducers(log), *dict.fromkeys(ordered), *failed[:1]]


def _reproducers(log: str) -> Iterator[Dump]:
    for ir in IR.finditer(log) if REPRODUCER.search(log) else ():
        if REPRODUCER.search(ir[0]):
            yield Dump(Range(*ir.span()), "the crash reproducer")


def declarations(tree: Tree) -> str:
    """Of the callees of a function that was printed without its module."""
    defined, found = {operation.symbol for operation in tree.operations}, {}
    for name, (call, *_) in tree.users.items():
        typed = lists.FUNCTION_TYPE.search(call.outline)
        results = lists.result_types(call)
        if name not in defined and call.name in ("call", "func.call") and typed and results:
            signature = Range(call.place(typed, 1).start, results.whole.end).of(tree.text)
            found[name] = f"func.func private @{name}{signature}\n"
    return "".join(found.values())
