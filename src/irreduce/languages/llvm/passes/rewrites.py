"""Makes `Rewrite` edits whose identity does not depend on offsets."""

from collections import Counter
from collections.abc import Iterator

from irreduce.languages.llvm.model.decorations import own_line
from irreduce.languages.llvm.model.edits import Rewrite
from irreduce.languages.llvm.model.entity import Entity
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.syntax import Span


class Rewrites:
    """For one instruction, or for the entity's own line."""

    def __init__(self, entity: Entity, instruction: Instruction | None = None) -> None:
        self.text = instruction.text if instruction else own_line(entity)
        self._key, self._id = entity.key, instruction.id if instruction else None
        self._seen: Counter[str] = Counter()

    def target(self, span: Span) -> tuple[str, int | None, str, int]:
        old = self.text[span.start : span.end]
        self._seen[old] += 1
        return self._key, self._id, old, self._seen[old]

    def of(self, span: Span, *alternatives: str) -> Iterator[Rewrite]:
        target = self.target(span)
        for new in alternatives:
            if new != target[2]:
                yield Rewrite(target, self._key, self._id, span, new)
