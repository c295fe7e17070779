"""What makes two of llc's failures the same bug."""

from irreduce.core.oracle import Outcome
from irreduce.failures.command import CommandReader
from irreduce.languages.mir.failures import MirReader
from irreduce.languages.mir.model.program import MirFile

PROGRAM = MirFile.read("a.mir", b"name: f\n")
BAD = """# Machine code for function f: NoPHIs
# End machine code for function f.

*** Bad machine code: Using an undefined physical register ***
- function:    f
- basic block: %bb.3  (0xf783f20)
- instruction: 16B\t$r0 = frame-setup tMOVr $r4, 14
- operand 1:   $r4
"""


def first(output):
    return MirReader(CommandReader(None))(Outcome(output, -6, 0), PROGRAM)[0]


def test_bad_machine_code_in_the_input_is_told_by_its_register():
    assert first(BAD).signature[1:] == ("tMOVr", "$r4")
    assert first(BAD).hints.quotes == ("$r0 = frame-setup tMOVr $r4, 14", "%bb.3")


def test_after_a_pass_it_is_told_by_the_pass():
    output = f"# After Greedy Register Allocator\n********** INTERVALS **********\n{BAD}"
    assert first(output).signature[1:] == ("tMOVr", "# After Greedy Register Allocator")


def test_global_isel_keeps_types_and_orderings_but_not_pointers():
    def signature(instruction):
        said = f"LLVM ERROR: unable to legalize instruction: {instruction} (in function: f)"
        return first(said).signature

    load = "%1:_(<3 x s8>) = G_LOAD %0:_(p0) :: (load acquire (s24) from %ir.p, align 4)"
    assert signature(load) == signature(load.replace(" from %ir.p, align 4", ""))
    assert signature(load) != signature(load.replace("3 x", "2 x"))
    assert signature(load) != signature(load.replace("acquire ", ""))
