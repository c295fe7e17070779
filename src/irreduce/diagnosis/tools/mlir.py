"""MLIR's diagnostics, from mlir-opt and the compilers that are built on it."""

import re
from collections.abc import Iterator

from irreduce.core.finding import Fact
from irreduce.diagnosis.tool import Kind, Message, Passage, Tool, Trace
from irreduce.failures.crash import MLIR_PASS

POSITION = re.compile(r'loc\((?:callsite\()?(?:"\w+"\()?"([^"]+)":(\d+):\d+|^([^\s:]+):(\d+):\d+: ')
OPERATION = r"see current operation: .*"


def _explain(passage: Passage) -> Iterator[Fact]:
    if at := POSITION.search(passage.found.string):
        yield Fact("Where", f"{at[1] or at[3]}:{at[2] or at[4]}")
    if failed := MLIR_PASS.search("\n".join(passage.below)):
        yield Fact("In", f"the pass {failed[1] or failed[2]}")


def _trace(passage: Passage) -> Trace:
    found = re.search(r"(?<![^\s:\"])([^\s:\"]+\.mlir)\"?:\d", passage.run.text)
    return Trace(script=found[1] if found else "")


MLIR = Tool(
    "MLIR",
    (
        Message(
            r"error: failed to legalize (?:operation '([^']+)'|unresolved)",
            r"A conversion has no pattern that lowers this operation with these types.",
            shows=OPERATION,
            is_native=True,
        ),
        Message(
            r"error: '([\w.]+\.[\w.]+)' op ",
            r"An operation \1 breaks a rule of its dialect.",
            shows=OPERATION,
            is_native=True,
        ),
        Message(
            r"error: operand #\d+ does not dominate this use",
            "A value is used where its definition is not in scope.",
            shows=OPERATION,
            is_native=True,
        ),
        Message(
            r"error: null operand found",
            "A pass has erased a value that an operation still uses.",
            shows=OPERATION,
            is_native=True,
        ),
        Message(
            r"error: Failures have been detected while processing an MLIR pass pipeline",
            "A pass failed.",
            kind=Kind.ECHO,
            is_native=True,
        ),
        Message(
            r"(?<!\S)\S+\.(?:mlir|ttg?ir|py):\d+:\d+: error: |loc\(.*?\): error: ",
            needs=r"mlir|MLIR|ttg?ir|[Tt]riton|current operation|loc\(",
            shows=OPERATION,
            is_native=True,
        ),
    ),
    cues=("error: ",),
    signs=r"mlir::|\.mlir\b|\bmlir-\w+|iree-compile",
    explain=_explain,
    trace=_trace,
    script="YOUR_FILE.mlir",
    step="Reduce the input under the same tool and passes:\n"
    "  irreduce {script} --run 'YOUR_TOOL YOUR_PASSES {}' --reduce-passes",
    ir="If a program builds the IR, --mlir-pass-pipeline-crash-reproducer=failing.mlir writes it:\n"
    "  irreduce failing.mlir --run 'YOUR_TOOL YOUR_FLAGS --run-reproducer {}'{oracle}",
)
