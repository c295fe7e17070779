"""Bitcode is reduced as text, and handed back, and to the user's command, as bitcode.

What we write is a stand-in, so it must fail as the user's own bytes do. The quickest way to write
it comes first, and then those that keep more of what text does not hold.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from irreduce.core.candidate import Candidate
from irreduce.core.errors import NotReproducedError, UsageError
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Probe
from irreduce.core.task import Reference, Task
from irreduce.languages.llvm.model.bitstream import writer_version
from irreduce.languages.llvm.model.limits import check_limits
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.modules import ModuleTasks
from irreduce.languages.llvm.oracles import installs, readers
from irreduce.languages.llvm.oracles.bitcode import AssemblingOracle
from irreduce.languages.llvm.oracles.installs import Llvm
from irreduce.languages.llvm.oracles.verifier import DISASSEMBLE, OptOracle, VerifierOracle

TOO_NEW = re.compile(r"Producer: 'LLVM(\d+)[^']*' Reader: 'LLVM (\d+)")
SUMMARY, NO_ORDERS = "-module-summary", "-preserve-bc-uselistorder=false"
ORDERS = ("-preserve-bc-uselistorder", "-preserve-ll-uselistorder")


class Way(NamedTuple):
    converter: VerifierOracle
    keeps: str = ""


def propose(source: Input, context: Context) -> Proposals[None]:
    options, said, has_read = context.options, "", False
    own = Candidate(source.files, source.name)
    for llvm in _likeliest_first(source.data, options):
        for way in _ways(llvm, options):
            text = yield Probe(way.converter, Call(own, probe=DISASSEMBLE))
            if text.status:
                said = said or text.output.strip().rpartition("\n")[2]
                break
            has_read = True
            check_limits(text.data, source.label)
            is_sound = yield from _checked(text.data, way, source, context)
            if is_sound or not options.has_command:
                return
    if not has_read:
        raise UsageError(f"cannot read the bitcode in {source.label} ({said}): {_remedy(source)}")


def _remedy(source: Input) -> str:
    version = writer_version(source.data)
    return f"name {f'LLVM {version}, which wrote it,' if version else 'its LLVM'} with --llvm"


def _refuse_a_mismatch(own: Reference, source: Input, options: Options) -> None:
    found = TOO_NEW.search(own.outcome.output)
    if found and int(found[1]) > int(found[2]) and not (options.oracle and own.failure):
        raise NotReproducedError(
            f"The command's LLVM {found[2]} cannot read {source.label}, which LLVM {found[1]} "
            "wrote. That is a mismatch of versions and no bug: use a tool that is at least as new."
        )


def _likeliest_first(data: bytes, options: Options) -> Iterator[Llvm]:
    """A newer LLVM upgrades what it reads, and writes what no older one can read."""
    version = None if options.llvm or options.julia else writer_version(data)
    here = chain(readers.of_command(options), [installs.bundled()], installs.installed())
    writers = [llvm for llvm in here if llvm.version == version] if version else []
    return iter(dict.fromkeys([*writers, *readers.readers(b"", options)]))


def _ways(llvm: Llvm, options: Options) -> Iterator[Way]:
    yield Way(VerifierOracle(llvm))
    if llvm.folder and options.has_command:
        yield Way(OptOracle(llvm, (SUMMARY, NO_ORDERS)), "its summary")
        yield Way(OptOracle(llvm, ORDERS), "its use-list order")
        yield Way(OptOracle(llvm, (SUMMARY, *ORDERS)), "its summary and its use-list order")


def _checked(text: bytes, way: Way, source: Input, context: Context) -> Proposals[bool]:
    """True if the user's own bytes show no failure either, so that no other way can help."""
    options, llvm = context.options, way.converter.llvm
    version, own = writer_version(source.data), Candidate(source.files, source.name)
    notes = [f"The failure needs {way.keeps}, which the result keeps as bitcode." * bool(way.keeps)]
    if version and version != llvm.version:
        notes.append(f"LLVM {version} wrote {source.label}, but {llvm} writes the result.")

    def finish(task: Task) -> Task:
        oracle = AssemblingOracle(task.oracle, way.converter)
        task = replace(task, oracle=oracle if options.has_command else task.oracle).noting(*notes)
        wants_text = options.output and options.output.suffix == ".ll"
        return task if wants_text else replace(task, export=oracle.export(context, source.name))

    name = llvm.tool("opt") if llvm.folder else llvm.library or str(llvm.version)
    same_llvm = replace(context, options=replace(options, llvm=options.llvm or name))
    # By its own name: clang links an `.o`, but compiles a `.bc` or an `.ll`.
    proposals = ModuleTasks(Module.read(source.name, text), source, same_llvm, finish).every()
    step, is_sound = next(proposals), True
    while True:
        if isinstance(step, Task) and (options.has_command or type(step.oracle) is VerifierOracle):
            check = step.oracle.inner if isinstance(step.oracle, AssemblingOracle) else step.oracle
            reference = step.as_reference((yield Probe(check, Call(own, options.timeout))))
            _refuse_a_mismatch(reference, source, options)
            is_sound = is_sound and not reference.failure
            stand_in = f"when LLVM {llvm.version} has rewritten it"
            advice = f"Try to {_remedy(source)}." if reference.failure else step.advice
            step = replace(step, reference=reference, stand_in=stand_in, advice=advice)
        outcome = yield step
        try:
            step = proposals.send(outcome)
        except StopIteration:
            return is_sound
