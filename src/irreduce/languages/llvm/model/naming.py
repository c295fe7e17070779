"""Short names for a result."""

import re
from collections.abc import Callable, Container, Iterator
from itertools import count

from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.syntax import is_pointer

# Names that a person chose say something, and stay. Those that a compiler or we made up do not.
READABLE = re.compile(r"[%@](?!v\d|callee$|_Z|.*\.\d|.*\.i\b|.*\d{3})[A-Za-z_][\w.]{0,15}")
NEUTRAL = re.compile(r"[%@](?:(?!v\d)[A-Za-z]\d*|bb\d+|entry)")


def is_neutral(name: str) -> bool:
    """It gives nothing away."""
    return bool(NEUTRAL.fullmatch(name))


def is_readable(name: str) -> bool:
    return bool(READABLE.fullmatch(name))


def short_names(sigil: str, letters: str, taken: Container[str]) -> Iterator[str]:
    """Single letters, and then the first letter with a number."""
    for number in count():
        name = sigil + (
            letters[number] if number < len(letters) else f"{letters[0]}{number - len(letters) + 1}"
        )
        if name not in taken:
            yield name


def local_names(body: Body, may_stay: Callable[[str], bool]) -> dict[str, str]:
    """New names for those that may not stay."""
    taken = {name for name in body.names if may_stay(name)} | (set(body.users) - body.names)
    values = short_names("%", "abdefghijkmntuwxyz", taken)
    pointers, conditions = short_names("%", "pqrs", taken), short_names("%", "cl", taken)
    labels = (name for number in count(1) if (name := f"%bb{number}") not in taken)

    def name_for(type_text: str | None) -> str:
        is_address = type_text and is_pointer(type_text)
        return next(conditions if type_text == "i1" else pointers if is_address else values)

    names = {
        p.name: name_for(p.type) for p in body.header.parameters if p.name and p.name not in taken
    }
    for block in body.blocks:
        if block.label not in taken:
            is_entry = block is body.blocks[0] and "%entry" not in taken
            names[block.label] = "%entry" if is_entry else next(labels)
        for instruction in block.instructions:
            if instruction.name and instruction.name not in taken:
                names[instruction.name] = name_for(body.type_of(instruction))
    return names


def telling_words(text: str) -> list[str]:
    """The strings, the names, and the names of metadata other than debug info, unless ours."""
    found = re.findall(r'"[^"]*"|[%@$][-\w.$]+|!(?!DI|dbg\b)[A-Za-z_][-\w.]*', text)
    ours = re.compile(r'"(?:[sa]?\d*)"|[%@$]\w\d*|[@!]llvm\..*')
    return [word for word in dict.fromkeys(found) if not (is_neutral(word) or ours.fullmatch(word))]
