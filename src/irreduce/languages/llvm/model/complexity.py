"""The order that says which of two modules is simpler."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property, total_ordering

from irreduce.core.program import SortKey
from irreduce.languages.llvm.model.body import first_words
from irreduce.languages.llvm.model.entity import Entity, Kind
from irreduce.languages.llvm.model.instruction import TERMINATORS, Instruction
from irreduce.languages.llvm.model.lexer import SYMBOL, TOKEN
from irreduce.languages.llvm.model.naming import is_neutral, is_readable
from irreduce.languages.llvm.model.syntax import SIMPLE_CONSTANTS, Operand

# A terminator counts for its block too. An invoke outweighs the call and branch that replace it.
EXTRA_WEIGHTS = {**dict.fromkeys(TERMINATORS, 1), "invoke": 3}
# A heavier module is not parsed whole only to see that it has lost a global or its metadata.
SMALL_WEIGHT = 3000
CONSTANT_CALLEE = re.compile(rf"(?:{'|'.join(sorted(SIMPLE_CONSTANTS))})\s*\(")
INTEGER = re.compile(r"(?<![\w.$%@!#-])[-i]?(\d{1,99})(?![\w.$:])")
FANCY = re.compile(r" (?:[usf](?:div|rem)|acquire|release|acq_rel|seq_cst|undef|poison)\b")


def awkward_operands(instruction: Instruction) -> Iterator[Operand]:
    """Constants that make a reader suspect undefined behaviour or dead code, not the bug."""
    call = instruction.call if CONSTANT_CALLEE.search(instruction.text) else None  # Slow to parse.
    callee = call.callee if call else None
    for operand in (instruction.address, instruction.condition, callee):
        if operand and operand.value in SIMPLE_CONSTANTS:
            yield operand


def _weight(entity: Entity) -> int:
    """One for each instruction and block. Parsing a function only to count them would be slow."""
    if entity.is_parsed and entity.body:
        opcodes = [instruction.opcode for instruction in entity.body.instructions()]
    else:
        opcodes = first_words(entity.text)
    return len(opcodes) + sum(EXTRA_WEIGHTS.get(opcode, 0) for opcode in opcodes)


def _awkwardness(entity: Entity) -> int:
    instructions = entity.body.instructions() if entity.body else ()
    suspects = (i for i in instructions if any(word in i.text for word in SIMPLE_CONSTANTS))
    return sum(1 for i in suspects for _ in awkward_operands(i))


def _normal_text(entity: Entity) -> str:
    """As it is printed after any edit, with a name for each value and a label for each block."""
    return entity.body.text if entity.body else entity.text


def _tokens(entity: Entity) -> int:
    return TOKEN.subn("", _normal_text(entity))[1]


def _raw_tokens(entity: Entity) -> int:
    return TOKEN.subn("", entity.text)[1]


def _blemishes(entity: Entity) -> int:
    """Uses of values, more so across blocks; unreadable names; and operations with plainer kin."""
    text = _normal_text(entity)
    names = [name for name in SYMBOL.findall(text) if name.startswith(("%", "@"))]
    total = len(FANCY.findall(text))
    total += sum(2 - is_readable(name) - is_neutral(name) for name in names)
    if body := entity.body:
        for block in body.blocks:
            near = {instruction.name for instruction in block.instructions}
            used = (name for i in block.instructions for name in i.symbols)
            total += sum(1 if name in near else 2 for name in used if name in body.definitions)
    return total


def _magnitude(entity: Entity) -> int:
    """The bits of its integers, which include the widths and lengths of types."""
    return sum(int(found[1]).bit_length() for found in INTEGER.finditer(_normal_text(entity)))


@total_ordering
class Deferred:
    """A number that is computed only if the parts of the key before it tie."""

    def __init__(self, compute: Callable[[], int]) -> None:
        self._compute = compute

    @cached_property
    def value(self) -> int:
        return self._compute()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Deferred) and self.value == other.value

    def __lt__(self, other: "Deferred") -> bool:
        return self.value < other.value


def _total(measure: Callable[[Entity], int], entities: Iterable[Entity]) -> int:
    """Modules share the entities that an edit has not touched, so each is measured once."""
    total = 0
    for entity in entities:
        if measure not in entity.measures:
            entity.measures[measure] = measure(entity)
        total += entity.measures[measure]
    return total


@total_ordering
class _Sum:
    """A total that is only ever compared, so the entities that both sides have go unmeasured."""

    def __init__(self, measure: Callable[[Entity], int], entities: Collection[Entity]) -> None:
        self._measure, self._entities = measure, entities

    def _minus(self, other: "_Sum") -> int:
        mine, theirs = set(self._entities), set(other._entities)
        return _total(self._measure, mine - theirs) - _total(other._measure, theirs - mine)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Sum) and not self._minus(other)

    def __lt__(self, other: "_Sum") -> bool:
        return self._minus(other) < 0


def sort_key(
    functions: Collection[Entity],
    entities: Mapping[str, Entity],
    size: int,
    roots: Collection[str],
) -> SortKey:
    """Of two modules with one text, that whose functions go with their last call is simpler."""
    weight = Deferred(lambda: _total(_weight, functions))

    def is_small() -> bool:
        return weight.value <= SMALL_WEIGHT

    return (
        len(functions),
        weight,
        Deferred(lambda: is_small() and _total(_awkwardness, functions)),
        Deferred(lambda: sum(entity.kind is Kind.NODE for entity in entities.values())),
        Deferred(lambda: _total(_tokens if is_small() else _raw_tokens, entities.values())),
        _Sum(_blemishes, entities.values()),
        _Sum(_magnitude, entities.values()),
        Deferred(lambda: sum(function.key in roots for function in functions)),
        size,
    )
