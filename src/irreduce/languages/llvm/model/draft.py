"""Applies the edits inside one function, and repairs the uses that they leave dangling."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeVar

from irreduce.languages.llvm.model import flow, inlining, naming, registers
from irreduce.languages.llvm.model.body import Block, Body
from irreduce.languages.llvm.model.edits import (
    Bypass,
    Chain,
    Cut,
    Delete,
    DeleteAll,
    DropParameter,
    Local,
    MakeVoid,
    Merge,
    Promote,
    Purge,
    RenameLocals,
    Return,
    ReturnVoid,
    Rewrite,
    Sink,
    ToParameter,
    ToRegister,
)
from irreduce.languages.llvm.model.header import Header, Parameter
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.lexer import fresh_names, nulled
from irreduce.languages.llvm.model.signatures import Resigned, retargeted
from irreduce.languages.llvm.model.syntax import Operand, Span, can_be_argument, spliced, zero

E = TypeVar("E")
# Distinct parameters keep an optimiser from folding `x - x`, but GPU kernels cannot take many.
PARAMETERS_PER_TYPE = 6


def of_type(edits: Sequence[object], kind: type[E]) -> list[E]:
    return [edit for edit in edits if isinstance(edit, kind)]


class Draft:
    """A function being edited. The steps run in a fixed order, so that of the edits is immaterial.

    A value that loses its definition becomes a parameter where `takes_parameters` allows and it is
    an address or a condition (or always, with `prefers_parameters`); otherwise it becomes zero.
    """

    def __init__(self, body: Body, takes_parameters: bool, prefers_parameters: bool) -> None:
        self._body = body
        self._takes, self._prefers = takes_parameters, prefers_parameters
        self._new_id: Callable[[], int] = count(body.next_id).__next__
        self._taken = set(body.names)
        self._fresh = fresh_names(self._taken)
        self._forward: dict[str, str] = {}
        self._zeroed: set[str] = set()
        self._added: list[Parameter] = []
        self._stand_ins: dict[tuple[str, str], str] = {}
        self._per_type: dict[str, list[str]] = {}
        self._renames: list[RenameLocals] = []
        self.dropped_parameters: set[int] = set()

    def edit(self, edits: Sequence[Local], declare: Callable[[Instruction], str]) -> None:
        """`declare(call)` makes a declaration for a call, and gives its name."""
        self._rewrite(of_type(edits, Rewrite), of_type(edits, Promote), declare)
        for edit in sorted(of_type(edits, ToRegister), key=lambda edit: edit.instruction):
            for alloca in [i for i in self._body.instructions() if i.id == edit.instruction]:
                self._set_blocks(
                    registers.promoted(self._body, alloca, self._forward, self._fresh, self._new_id)
                )
        self._sink({edit.instruction for edit in of_type(edits, Sink)})
        returns = sorted(of_type(edits, Return), key=lambda edit: edit.value)[:1]
        if returns or any(isinstance(edit, ReturnVoid) for edit in edits):
            self._return_type(returns[0].type if returns else "void")
        self._reshape(edits, returns)
        singles = sorted(of_type(edits, Delete), key=lambda edit: edit.value or "")
        deletes = {edit.instruction: edit.value for edit in singles}
        deletes |= {i: None for edit in of_type(edits, DeleteAll) for i in edit.instructions}
        promoted = sorted(of_type(edits, ToParameter), key=lambda edit: edit.instruction)
        deletes |= {edit.instruction: self._parameter(edit.type) for edit in promoted}
        deletes |= dict.fromkeys(self._dependents({e.instruction for e in of_type(edits, Purge)}))
        if deletes:
            self._delete(deletes)
        self.dropped_parameters = {edit.index for edit in of_type(edits, DropParameter)}
        self._renames = of_type(edits, RenameLocals)

    def inline(self, callee: Body) -> None:
        self._body = inlining.inlined(self._body, callee, self._new_id, self._forward)
        self._taken |= self._body.names

    def follow(self, signatures: Mapping[str, Resigned], dropped: Collection[str]) -> None:
        """Mend the calls to functions whose signature changed, and remove those to dropped ones."""

        def followed(instruction: Instruction) -> Instruction | None:
            if instruction.symbols.isdisjoint(signatures) and instruction.symbols.isdisjoint(
                dropped
            ):
                return instruction
            if instruction.opcode == "call" and instruction.callee in dropped:
                return None
            return retargeted(instruction, signatures, self._fresh)

        self._map(followed)
        self._taken.update(dropped)

    def finish(self) -> Body:
        header = self._body.header
        kept = [p for i, p in enumerate(header.parameters) if i not in self.dropped_parameters]
        self._zeroed = {p.name for p in header.parameters if p.name and p not in kept}
        defined = (self._body.names - self._zeroed) | {p.name for p in self._added}
        missing = self._taken - defined
        if missing:
            self._map(lambda i: i if missing.isdisjoint(i.symbols) else self._refilled(i, missing))
        after = nulled(header.after, missing)
        header = header._replace(parameters=(*kept, *self._added), after=after)
        body = replace(self._body, header=header, next_id=self._new_id())
        if not self._renames:
            return body
        everything = any(edit.everything for edit in self._renames)
        may_stay = naming.is_neutral if everything else naming.is_readable
        return body.with_names(naming.local_names(body, may_stay))

    def _rewrite(
        self,
        rewrites: list[Rewrite],
        promotions: list[Promote],
        declare: Callable[[Instruction], str],
    ) -> None:
        changes: dict[int | None, list[tuple[Span, str]]] = {}
        for rewrite in rewrites:
            changes.setdefault(rewrite.instruction, []).append((rewrite.span, rewrite.new))
        by_id = {i.id: i for i in self._body.instructions()} if promotions else {}
        for edit in sorted(promotions, key=lambda edit: (edit.instruction, edit.span)):
            new = self._parameter(edit.type) if edit.type else declare(by_id[edit.instruction])
            changes.setdefault(edit.instruction, []).append((edit.span, new))
        if None in changes:
            header = Header.parse(spliced(str(self._body.header), changes.pop(None)))
            self._body = replace(self._body, header=header or self._body.header)
        if changes:
            self._map(
                lambda i: i.rewritten(spliced(i.text, changes[i.id])) if i.id in changes else i
            )
        if voided := {edit.instruction for edit in of_type(rewrites, MakeVoid)}:
            self._map(lambda i: replace(i, name=None) if i.id in voided else i)

    def _sink(self, ids: set[int]) -> None:
        if not ids:
            return
        body = self._body
        before: dict[Instruction, list[Instruction]] = {}
        for instruction in body.instructions():
            if instruction.id in ids and (users := body.users.get(instruction.name or "")):
                before.setdefault(users[0], []).append(instruction)

        def with_sunk(last: Instruction) -> Iterator[Instruction]:
            chain = [last]
            for instruction in chain:
                chain += reversed(before.get(instruction, ()))
            return reversed(chain)

        self._set_blocks(
            tuple(
                b.holding(tuple(s for i in b.instructions if i.id not in ids for s in with_sunk(i)))
                for b in body.blocks
            )
        )

    def _return_type(self, new: str) -> None:
        if new != self._body.header.return_type:
            self._body = replace(self._body, header=self._body.header.returning(new))
            text = flow.plain_return(self._body)
            self._map(lambda i: i.rewritten(text) if i.opcode == "ret" else i)

    def _reshape(self, edits: Sequence[Local], returns: list[Return]) -> None:
        cuts, bypassed = of_type(edits, Cut), {edit.block for edit in of_type(edits, Bypass)}
        for emptying in (edit for edit in of_type(edits, DeleteAll) if edit.with_blocks):
            gone = set(emptying.instructions)
            bypassed.update(
                block.id
                for block in self._body.blocks
                if all(i.id in gone or i.opcode in ("br", "ret") for i in block.instructions)
            )
        ends: dict[int, Return] = {}
        for edit in returns:
            for block in self._body.blocks[: 1 if edit.instruction is None else None]:
                if edit.instruction in (None, *(i.id for i in block.instructions)):
                    ends[block.id] = edit
                    every_edge = tuple(range(len(block.successors)))
                    cuts.append(Cut(None, edit.key, block.id, every_edge, plain=True))
        looping = {
            b.terminator.id for b in self._body.blocks if b.terminator and flow.returns_to_itself(b)
        }
        chains = sorted(of_type(edits, Chain), key=lambda edit: (edit.block, edit.first))
        if cuts or bypassed or chains:
            graph = flow.Flow(self._body, self._new_id)
            graph.cut(cuts)
            for chain in chains:
                graph.chain(chain)
            if bypassed:
                graph.bypass(bypassed)
            self._set_blocks(graph.blocks())
        if ends:
            self._set_blocks(tuple(_ended(b, ends.get(b.id)) for b in self._body.blocks))
        if merges := {edit.block for edit in of_type(edits, Merge)}:
            self._set_blocks(flow.merged(self._body, merges, self._forward))
        self._set_blocks(
            tuple(new for b in self._body.blocks for new in self._unlooped(b, looping))
        )

    def _unlooped(self, block: Block, looping: set[int]) -> tuple[Block, ...]:
        """`looping` are the invokes that returned to their own blocks to begin with."""
        if not flow.returns_to_itself(block) or block.instructions[-1].id in looping:
            return (block,)
        ending = Instruction(self._new_id(), 0, None, flow.plain_return(self._body))
        exit_ = Block(self._new_id(), 0, self._fresh(f"%v{self._new_id()}"), (ending,))
        return flow.with_own_exit(block, exit_), exit_

    def _dependents(self, ids: set[int]) -> set[int]:
        body = self._body
        waiting = [i for i in body.instructions() if i.id in ids] if ids else []
        for instruction in waiting:
            # A slot that it may have written would be read uninitialised, so that goes too.
            found = [*body.users.get(instruction.name or "", ())]
            found += registers.slots_written(body, instruction)
            waiting += (other for other in found if other.id not in ids)
            ids.update(other.id for other in found)
        return ids

    def _delete(self, values: Mapping[int, str | None]) -> None:
        def kept(instruction: Instruction) -> Instruction | None:
            if instruction.id not in values or instruction.is_terminator:
                return instruction
            if instruction.name and (value := values[instruction.id]):
                self._forward[instruction.name] = value
            return None

        self._map(kept)

    def _refilled(self, instruction: Instruction, missing: set[str]) -> Instruction | None:
        if instruction.is_debug:
            return None
        changes = []
        for operand in instruction.operands:
            value = registers.resolved(operand.value, self._forward)
            if value in missing:
                value = self._stand_in(instruction, operand, value)
            elif value[0] != "%" and "@" in value:
                value = nulled(value, missing)
            if value != operand.value:
                changes.append((operand.span, value))
        if instruction.call and not instruction.symbols.isdisjoint(missing):
            callee = instruction.call.callee
            value = registers.resolved(callee.value, self._forward)
            changes.append((callee.span, nulled(value, missing)))
        return instruction.rewritten(spliced(instruction.text, changes))

    def _stand_in(self, user: Instruction, operand: Operand, name: str) -> str:
        wanted = self._prefers or operand in (user.address, user.condition)
        is_constant = user.opcode == "landingpad" or name in self._zeroed
        if not (self._takes and wanted and can_be_argument(operand.type)) or is_constant:
            return zero(operand.type)
        if (name, operand.type) not in self._stand_ins:
            peers = self._per_type.setdefault(operand.type, [])
            is_full = len(peers) >= PARAMETERS_PER_TYPE
            peers.append(peers[-PARAMETERS_PER_TYPE] if is_full else self._parameter(operand.type))
            self._stand_ins[name, operand.type] = peers[-1]
        return self._stand_ins[name, operand.type]

    def _parameter(self, type_text: str) -> str:
        name = self._fresh(f"%v{self._new_id()}")
        self._added.append(Parameter(type_text, name, type_text))
        return name

    def _map(self, change: Callable[[Instruction], Instruction | None]) -> None:
        blocks = self._body.blocks
        self._set_blocks(
            tuple(b.holding(tuple(filter(None, map(change, b.instructions)))) for b in blocks)
        )

    def _set_blocks(self, blocks: tuple[Block, ...]) -> None:
        self._body = replace(self._body, blocks=blocks)


def _ended(block: Block, edit: Return | None) -> Block:
    if not edit:
        return block
    ids = [instruction.id for instruction in block.instructions]
    kept = block.instructions[: ids.index(edit.instruction) + 1 if edit.instruction in ids else 0]
    last = block.instructions[-1]
    return block.holding((*kept, Instruction(last.id, 0, None, f"ret {edit.type} {edit.value}")))
