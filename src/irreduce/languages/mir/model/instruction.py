"""One machine instruction, kept as text."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

STRING = r'"(?:\\.|[^"\\])*"'
NAME = rf"(?:[-\w.$]+|{STRING})"
FLAG = (
    r"(?:frame-setup|frame-destroy|nnan|ninf|nsz|arcp|contract|afn|reassoc|nuw|nsw|nusw|exact"
    r"|nofpexcept|unpredictable|noconvergent|nneg|disjoint|samesign|inbounds|nomerge)"
)
HEAD = re.compile(rf'(?P<defs>[^="@&]* = )?(?P<flags>(?:{FLAG} )*)(?P<opcode>[\w.]*)')
# What only looks like a register is matched first, and has no `name`.
REGISTER = re.compile(
    rf"""{STRING} | `[^`]*` | [@&][-\w.$]+ | <mcsymbol\ [^>]*> | (?:CustomRegMask|liveout)\([^)]*
    | %(?:bb|stack|fixed-stack|const|jump-table|subreg|ir|ir-block)\.[-\w.$]* | \$noreg\b
    | (?P<flags>(?:(?:implicit-def|implicit|def|dead|killed|undef|internal|early-clobber
        |debug-use|renamable)\ )*)
      (?P<name>\$\w+|%[-\w$]+) (?P<part>\.\w+)? (?P<kind>(?::\w+)?(?:\ ?\((?!tied)[^()]*\))?)""",
    re.VERBOSE,
)
BLOCK = re.compile(r"%bb\.(\d+)(?:\.[-\w.$]+)?")
RETURN = re.compile(r"(?i)^(?:\w*_|pseudo|[tei])?ret|return|^S_ENDPGM|^BLR8$|tail(?:jmp|$)|jmpret")

Id = tuple[int, str]
"""The line in the input; and for an instruction that an edit made, what tells it from others."""


class Register(NamedTuple):
    """An operand."""

    name: str
    flags: tuple[str, ...]
    part: str
    """A subregister index, with its dot."""
    kind: str
    """The class or bank, and the type, as in `:gpr(s32)`."""
    is_def: bool

    @property
    def is_virtual(self) -> bool:
        return self.name[0] == "%"

    @property
    def is_read(self) -> bool:
        """Writing a part of a register reads the rest."""
        return "undef" not in self.flags and (not self.is_def or bool(self.part))

    def without(self, *flags: str) -> "Register":
        return self._replace(flags=tuple(flag for flag in self.flags if flag not in flags))

    def undefined(self) -> "Register":
        return self._replace(flags=(*self.without("killed").flags, "undef"))

    def __str__(self) -> str:
        return " ".join([*self.flags, self.name + self.part + self.kind])


@dataclass(frozen=True)
class Instruction:
    id: Id
    text: str
    """Without the classes and types of its registers, which are the function's."""
    is_bundled: bool = False
    """With the one before it."""

    @property
    def line(self) -> int:
        """In the input. For one of ours, that of the instruction that it was made for."""
        return self.id[0]

    @property
    def is_ours(self) -> bool:
        """An edit made it."""
        return bool(self.id[1])

    @cached_property
    def head(self) -> re.Match[str]:
        found = HEAD.match(self.text)
        assert found
        return found

    @property
    def opcode(self) -> str:
        return self.head["opcode"]

    @cached_property
    def registers(self) -> list[Register]:
        return [self._register(found) for found in REGISTER.finditer(self.text) if found["name"]]

    @cached_property
    def defs(self) -> list[Register]:
        return [register for register in self.registers if register.is_def]

    @cached_property
    def reads(self) -> list[str]:
        is_remark = self.is_debug or self.opcode == "CFI_INSTRUCTION"
        return [] if is_remark else [r.name for r in self.registers if r.is_read]

    @cached_property
    def targets(self) -> list[int]:
        """The blocks that it may branch to."""
        return [] if self.is_phi else [int(number) for number in BLOCK.findall(self.text)]

    @property
    def is_phi(self) -> bool:
        return self.opcode in ("PHI", "G_PHI")

    @property
    def is_debug(self) -> bool:
        return self.opcode.startswith("DBG_")

    @property
    def is_implicit_def(self) -> bool:
        return self.opcode in ("IMPLICIT_DEF", "G_IMPLICIT_DEF")

    @property
    def is_return(self) -> bool:
        return bool(RETURN.search(self.opcode))

    @property
    def is_barrier(self) -> bool:
        """It returns, or branches on no condition."""
        return not self.reads if self.targets else self.is_return

    def rewritten(self, text: str) -> "Instruction":
        return self if text == self.text else replace(self, text=text)

    def with_registers(self, change: Callable[[Register], Register]) -> "Instruction":
        def changed(found: re.Match[str]) -> str:
            return str(change(self._register(found))) if found["name"] else found[0]

        return self.rewritten(REGISTER.sub(changed, self.text))

    def unbundled(self) -> "Instruction":
        return replace(self.with_registers(lambda r: r.without("internal")), is_bundled=False)

    def with_operands(self, operands: str) -> "Instruction":
        """They go after the others, and before its debug location and its memory operands."""
        tail = re.search(r",? (?:debug-(?:location|instr-number)|::) |$", self.text)
        assert tail
        comma = "," * (tail.start() > self.head.end())
        rest = re.sub("^ debug", ", debug", self.text[tail.start() :])
        return self.rewritten(f"{self.text[: tail.start()]}{comma} {operands}{rest}")

    def _register(self, found: re.Match[str]) -> Register:
        flags = tuple(found["flags"].split())
        is_def = found.start() < self.head.end("defs") or "def" in flags or "implicit-def" in flags
        return Register(found["name"], flags, found["part"] or "", found["kind"], is_def)
