"""Bitcode is reduced as text, and handed back, and to the user's command, as bitcode.

What we write is a stand-in, so it must fail as the user's own bytes do. The quickest way to write
it comes first, and then those that keep more of what text does not hold.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from irreduce.core.candidate import Candidate
from irreduce.core.errors import NotReproducedError, UsageError
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Probe, Probing
from irreduce.core.task import RETRY_RUNS, Reference, Task
from irreduce.languages.llvm.model.bitstream import writer_version
from irreduce.languages.llvm.model.limits import check_limits
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.modules import ModuleTasks
from irreduce.languages.llvm.oracles import installs, readers
from irreduce.languages.llvm.oracles.converting import AssemblingOracle
from irreduce.languages.llvm.oracles.installs import Llvm
from irreduce.languages.llvm.oracles.verifier import DISASSEMBLE, OptOracle, VerifierOracle
from irreduce.oracles.guards import GuardedOracle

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
            is_lost = yield from _propose_one_way(text.data, way, source, context)
            if not (is_lost and options.has_command):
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


def _propose_one_way(text: bytes, way: Way, source: Input, context: Context) -> Proposals[bool]:
    """Returns whether the user's own bytes show a failure that this way of writing them loses."""
    options, llvm = context.options, way.converter.llvm
    # By its own name: clang links an `.o`, but compiles a `.bc` or an `.ll`.
    module = Module.read(source.name, text)
    finish = partial(_as_bitcode, way, source, context)
    proposals = ModuleTasks(module, source, context, finish, reader=llvm).every()
    step, last = next(proposals), None
    while True:
        if isinstance(step, Task) and (options.has_command or type(step.oracle) is VerifierOracle):
            step = last = yield from _with_reference(step, llvm, source, options)
        outcome = yield step
        try:
            step = proposals.send(outcome)
        except StopIteration:
            break
    if not (last and last.reference and last.reference.failure):
        return False
    return not (yield from last.is_flaky(options))


def _as_bitcode(way: Way, source: Input, context: Context, task: Task) -> Task:
    options, llvm, version = context.options, way.converter.llvm, writer_version(source.data)
    oracle = AssemblingOracle(task.oracle, way.converter)
    task = replace(task, oracle=oracle if options.has_command else task.oracle)
    task = task.noting(f"The failure needs {way.keeps}." * bool(way.keeps))
    if options.output and options.output.suffix == ".ll":
        flags = way.converter.flags if isinstance(way.converter, OptOracle) else ()
        assembler = shlex.join([llvm.tool("opt"), *flags])
        return replace(task, how_to_run=f"make bitcode of it with {assembler}" * bool(flags))
    if version and version != llvm.version:
        task = task.noting(f"LLVM {version} wrote {source.label}, but {llvm} writes the result.")
    return replace(task, export=oracle.export(context, source.name))


def _with_reference(task: Task, llvm: Llvm, source: Input, options: Options) -> Probing[Task]:
    check = task.oracle.inner if isinstance(task.oracle, GuardedOracle) else task.oracle
    check = check.inner if isinstance(check, AssemblingOracle) else check
    own = Probe(check, Call(Candidate(source.files, source.name), options.timeout))
    outcomes = yield from task.runs(own, RETRY_RUNS if options.retries_input else 1)
    reference = task.as_reference(outcomes[-1])
    _refuse_a_mismatch(reference, source, options)
    return replace(
        task,
        reference=reference,
        stand_in=f"when LLVM {llvm.version} has rewritten it",
        advice=f"Try to {_remedy(source)}." if reference.failure else task.advice,
    )
