"""The source lines that a module's `loc(...)` name."""

import re
from bisect import bisect_right
from collections.abc import Container, Iterator

from irreduce.core.failure import Place
from irreduce.languages.mlir.model.aliases import MENTION
from irreduce.languages.mlir.model.module import ENCODING, Module
from irreduce.source.syntax import line_starts

POSITION = re.compile(r'"([^"]*)":(\d+):(\d+)')


def places(module: Module, lines: Container[int]) -> Iterator[tuple[Place, ...]]:
    """For each operation that ends on one of these lines: its place, and then its callers'."""
    tree, starts = module.outline, line_starts(module.data)
    definitions = {name: span.of(tree.text) for name, span in tree.aliases}
    ends = {operation.span.end for operation in tree.operations if not any(operation.blocks)}
    for span in tree.locations:
        if span.end in ends and bisect_right(starts, span.start) in lines:
            texts, seen = [span.of(tree.text)], set[str]()
            for text in texts:
                names = [n for n in MENTION.findall(text) if n in definitions and n not in seen]
                seen.update(names)
                texts += (definitions[name] for name in names)
            found = (position for text in texts for position in POSITION.findall(text))
            if frames := [Place(_decoded(file), int(line)) for file, line, _ in found]:
                yield tuple(dict.fromkeys(frames))


def _decoded(text: str) -> str:
    return text.encode(ENCODING).decode(errors="replace")
