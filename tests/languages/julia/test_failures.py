import re
from pathlib import PurePath
from typing import NamedTuple

from support import CORPUS

from irreduce.core.candidate import Candidate
from irreduce.core.failure import Goal, Place
from irreduce.core.oracle import Outcome
from irreduce.failures import invalid_ir
from irreduce.languages.julia.failures import JuliaReader

REAL = (CORPUS / "jl-real-invalid-ir/error.log").read_text()
BOUNDS = """ERROR: LoadError: BoundsError: attempt to access 16-element Vector{Main.M.S} at index [17]
Stacktrace:
 [1] getindex
   @ ./essentials.jl:920 [inlined]
 [2] f(u::Vector{Float64})
   @ Main.M /project/kernel.jl:6
"""


class Unedited(NamedTuple):
    candidate: Candidate

    def identities(self):
        return {}

    def original_lines(self, place, columns):
        return [Place(place.file, place.line)]


def read(output, wanted=None, status=1, text=b""):
    reader = JuliaReader(wanted and re.compile(wanted), PurePath("/project"))
    return reader(Outcome(output, status, 0), Unedited(Candidate({"kernel.jl": text}, "kernel.jl")))


def is_same(original, candidate, wanted=None, status=1, text=b""):
    failures = read(original, wanted, status, text)
    goal = Goal.keeping(failures[0], failures, wanted and re.compile(wanted))
    return goal.find(read(candidate, wanted, status, text)) is not None


def test_the_default_reason_is_the_first_cause_with_the_users_line():
    first = read(REAL)[0]
    assert first.signature == (
        *("call to the Julia runtime", "gpu_gc_pool_alloc", "getindex"),
        *("exit status 1", "«kernel.jl:10»"),
    )
    assert first.hints.places[0] == Place("kernel.jl", 10, "rhs")
    assert invalid_ir.read(first.text)[0].reasons[0].site().line == 10


def test_a_reason_may_not_move_to_another_line_or_bring_a_new_one():
    assert is_same(REAL, REAL.replace("kernel.jl:11", "kernel.jl:10"))
    assert not is_same(REAL, REAL.replace("kernel.jl:10", "kernel.jl:11"))
    undefined = "Reason: unsupported use of an undefined name (use of 'Main.z')\nHint"
    assert not is_same(REAL, REAL.replace("Hint", undefined))


def test_an_exception_may_change_its_numbers_and_modules_only():
    assert is_same(BOUNDS, BOUNDS.replace("16-", "1-").replace("17", "2").replace("Main.M.", ""))
    assert not is_same(BOUNDS, BOUNDS.replace("17", "0"))
    assert not is_same(BOUNDS, BOUNDS.replace("getindex", "setindex!"))
    assert not is_same(BOUNDS, BOUNDS.replace("jl:6", "jl:7"))


def test_a_tasks_own_exception_is_the_failure():
    nested = BOUNDS.replace("LoadError: ", "TaskFailedException\n\n    nested task error: ")
    assert read(nested)[0].signature == read(BOUNDS)[0].signature


def test_a_printed_message_keeps_the_exit_status_and_allows_no_undefined_name():
    said = "Instruction does not dominate all uses!\n  %a = add i8 %b, 0\n"
    assert read(said, status=0)[0].signature == (said.splitlines()[0], "exit status 0")
    assert read(said, "dominate", 0)[0].signature != read(said, "dominate", 1)[0].signature
    assert not is_same(said, said + "UndefVarError: `x` not defined in `Main`", "dominate", 0)


def test_handwritten_ir_keeps_its_opcodes():
    said = "Instruction does not dominate all uses!\n  %a = add i8 %b, 0\n"
    assert is_same(said, said.replace("add", "mul"), "dominate")
    assert not is_same(said, said.replace("add", "mul"), "dominate", text=b"%a = ")


def test_a_crash_keeps_its_top_frames():
    crash = (
        "\n[77] signal 11 (1): Segmentation fault\nin expression starting at /project/kernel.jl:9\n"
        "unsafe_load at ./pointer.jl:151 [inlined]\nf at /project/kernel.jl:3\n"
    )
    assert read(crash, status=-11)[0].hints.places == (Place("kernel.jl", 3, "f"),)
    assert is_same(crash, crash.replace("77", "78"), status=-11)
    assert not is_same(crash, crash.replace("unsafe_load", "unsafe_store!"), status=-11)
