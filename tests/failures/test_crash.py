import re
import signal
from dataclasses import replace

import pytest

from irreduce.core.failure import Goal
from irreduce.core.oracle import Outcome
from irreduce.failures import crash
from irreduce.failures.command import CommandReader
from irreduce.source.spans import Sources


def signature(output, status=134, names=None):
    return crash.read(crash.without_echoes(output), status, names or {})[0].signature


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "LLVM ERROR: Cannot select: 0x55d1: i32,ch = AtomicLoad<(load acquire (s32) from %ir.7)> 0x1",
            "LLVM ERROR: Cannot select: t5: i32,ch = AtomicLoad<(load acquire (s32) from `ptr null`)> t0",
        ),
        (
            'opt: /a/X.cpp:12: void g(): Assertion `N && "empty"\' failed.',
            'opt: /b/c/X.cpp:12: void g(): Assertion `N && "empty"\' failed.',
        ),
        (
            "ptxas error   : Entry function 'k' uses too much shared data (0xc100 bytes, 0xc000 max)",
            "ptxas error   : Entry function 'k' uses too much shared data (0xf000 bytes, 0xc000 max)",
        ),
    ],
)
def test_what_varies_between_runs_is_masked(one, other):
    assert signature(one) == signature(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "LLVM ERROR: function failed verification (4)",
            "LLVM ERROR: function failed verification (2)",
        ),
        (
            "LLVM ERROR: Cannot select: t1: i32 = ctpop t0",
            "LLVM ERROR: Cannot select: t1: i32 = bswap t0",
        ),
        ("LLVM ERROR: No reverse pass found for sin", "LLVM ERROR: No reverse pass found for cos"),
    ],
)
def test_what_tells_bugs_apart_is_kept(one, other):
    assert signature(one) != signature(other)


def test_a_named_function_is_pinned_through_a_renaming():
    said = "LLVM ERROR: Instruction Combining on {} did not reach a fixpoint".format
    original = signature(said("_Z4sortv"), names={"_Z4sortv": "_Z4sortv"})
    assert signature(said("f"), names={"f": "_Z4sortv"}) == original
    assert signature(said("f"), names={"f": "_Z5otherv"}) != original


@pytest.mark.parametrize(
    ("sent", "offset", "caller", "is_same"),
    [
        (signal.SIGSEGV, "3ee", "visit", True),
        (signal.SIGSEGV, "4ee", "visit", False),
        (signal.SIGSEGV, "3ee", "erase", False),
        (signal.SIGBUS, "3ee", "visit", False),
        (signal.SIGILL, "3ea", "visit", False),
    ],
)
def test_a_dangling_pointer_is_one_bug_under_either_signal(sent, offset, caller, is_same):
    def crashed(sent, offset, caller):
        lines = [f"0  libMLIR.so 0x7f00{offset}", f"1  libMLIR.so 0x7f00d4f mlir::{caller}() + 9"]
        return crash.read(lines, -sent, {})[0]

    first = crashed(signal.SIGBUS, "3ea", "visit")
    assert Goal.keeping(first, [first], None).is_same(crashed(sent, offset, caller)) == is_same


@pytest.mark.parametrize(
    ("added", "is_same"),
    [
        (("exit status -11", "«a.py:3»"), True),
        (("exit status -11", "«a.py:4»"), False),
        (("exit status 1", "«a.py:3»"), False),
    ],
)
def test_what_a_reader_adds_to_a_signature_counts_for_twins_too(added, is_same):
    def crashed(sent, offset, added):
        failure = crash.read([f"0  libMLIR.so 0x7f00{offset}"], -sent, {})[0]
        return replace(failure, signature=(*failure.signature, *added))

    first = crashed(signal.SIGBUS, "3ea", (f"exit status {-signal.SIGBUS}", "«a.py:3»"))
    assert crashed(signal.SIGSEGV, "3ee", added).is_same_bug(first) == is_same


def test_a_bare_segfault_is_its_pass_and_its_top_frames():
    dump = """Stack dump:
0.	Program arguments: opt -passes=gvn a.ll
1.	Running pass "gvn<pre>" on function "f"
0  libLLVM.so.19.1 0x00007f01 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 54
1  libc.so.6       0x00007f02
2  libLLVM.so.19.1 0x00007f03 llvm::GVNPass::processLoad(llvm::LoadInst*) + 12
3  libLLVM.so.19.1 0x00007f04
"""
    frames = "llvm::GVNPass::processLoad+0xf03", "libLLVM.so.19.1+0xf04"
    assert signature(dump, -11) == ("SIGSEGV", "gvn", *frames)
    assert "a.ll" not in crash.read(crash.without_echoes(dump), -11, {})[0].text


@pytest.mark.parametrize(
    "said",
    [
        "UNREACHABLE executed at /llvm/lib/{}.cpp:12!",
        "thread 'main' panicked at src/lib.rs:3:5:\n{} is out of range",
        "terminate called after throwing an instance of 'E'\n  what():  {}",
        "==1==ERROR: AddressSanitizer: SEGV\n    #0 0x4f in {} /a.cpp:1",
    ],
)
def test_fatal_lines_that_many_bugs_share_are_told_apart(said):
    assert signature(said.format("Alpha")) != signature(said.format("Beta"))


def test_a_debug_location_is_no_part_of_the_bug():
    said = "error: in function f void (): t4: i64 = GlobalAddress<ptr @g> 0{} too many".format
    assert signature(said(", k.c:0:31"), 1) == signature(said(""), 1)


def test_an_error_before_a_crash_is_a_failure_of_its_own():
    output = "error: in function m i8 (): only small returns\nLLVM ERROR: Cannot select: x\nIn function: sw"
    fatal, error = crash.read(output.split("\n"), 134, {})
    assert ("small returns" in fatal.text, fatal.hints.names[0]) == (False, "sw")
    assert error.hints.names == ("m",)


def test_each_kind_of_bad_machine_code_is_a_complaint():
    output = "*** Bad machine code: Illegal register ***\n- instruction: %1:gr64 = nuw ADD32ri %9\n"
    (failure,) = crash.read(output.split("\n"), 1, {})
    assert failure.signature == (failure.complaint, "ADD32ri")


def trace(*frames, base=0x7F0000000000, heading="Stack dump:"):
    """As LLVM prints it with no symbolizer. A frame is an offset and perhaps a name."""
    handler = [(0x10, "llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 54"), (0x20, "")]
    rows = [("libLLVM.so", *frame) for frame in handler] + [("libc.so.6", 0x50, "")]
    rows += [("libLLVM.so", *frame) for frame in frames]
    lines = (f"{n}  {lib} {base + at:#018x} {name}" for n, (lib, at, name) in enumerate(rows))
    return "\n".join([heading, *lines])


def test_a_frame_with_no_symbol_tells_crashes_apart_wherever_its_library_is_loaded():
    named = (0x3F8, "llvm::CodeGen() + 8")
    one = signature(trace((0x43A, ""), named), -11)
    assert one == signature(trace((0x43A, ""), named, base=0x7F1234567000), -11)
    assert one != signature(trace((0x5B0, ""), named), -11)


@pytest.mark.parametrize(
    "line",
    [
        "4  libLLVM.so 0x00007f0000000123 llvm::f(int) + 3",
        " #4 0x00007f0000000123 llvm::f(int) (/usr/lib/libLLVM.so+0x1123)",
        " #4 0x00007f0000000123 llvm::f(int) /src/llvm/F.cpp:12:3",
        "/lib/libLLVM.so(_ZN4llvm1fEi+0x3)[0x7f0000000123]",
    ],
)
def test_each_layout_of_a_trace_gives_the_headline_its_function(line):
    (failure,) = crash.read(["Stack dump:", line], -11, {})
    assert failure.message == "SIGSEGV in llvm::f"
    assert failure.signature[-1].endswith("+0x123")


def test_a_generic_fatal_error_is_also_the_frames_under_it():
    def fatal(at):
        frames = (0xC24, "llvm::report_fatal_error(char const*) + 1"), (at, "")
        return signature(trace(*frames, heading="LLVM ERROR: out of memory"))

    assert fatal(0x111) != fatal(0x222)
    assert fatal(0x111)[1] == "libLLVM.so+0x111"


def test_a_stack_overflow_is_its_cycle_wherever_the_stack_ran_out():
    cycle = [(0x100, "a() + 1"), (0x200, "b() + 1")]
    one, other = trace((0x300, "c() + 1"), *cycle * 126), trace(*cycle[::-1] * 126)
    assert signature(one, -11) == signature(other, -11) == ("SIGSEGV", "a+0x100", "b+0x200")


@pytest.mark.parametrize(
    ("said", "status"),
    [("error: in function f void (): Enzyme: {} has no derivative", -11), ("free(): {} size", -6)],
)
def test_what_is_said_before_a_signal_is_its_headline_and_part_of_it(said, status):
    def failure(word):
        output = f"{said.format(word)}\n{trace((0x43A, 'f() + 1'))}"
        return crash.read(output.split("\n"), status, {})[0]

    assert failure("invalid").message.startswith(said.format("invalid"))
    assert failure("invalid").signature != failure("corrupted").signature


def test_a_line_of_progress_is_not_the_cause_of_an_abort():
    assert signature("finished stage train", -6) == ("SIGABRT",)


def test_a_stack_ends_at_the_pass_manager():
    frames = (0x100, "f() + 1"), (0x200, "llvm::FPPassManager::run() + 1"), (0x300, "main + 1")
    assert signature(trace(*frames), -11) == ("SIGSEGV", "f+0x100")


def test_the_mlir_pass_that_failed_is_part_of_the_error():
    said = (
        "a.mlir:1:1: error: Failures have been detected\n"
        "a.mlir:1:1: note: Pipeline failed while executing [`{}` on 'builtin.module' operation]"
    ).format
    assert signature(said("Inliner"), 1) != signature(said("Canonicalizer"), 1)
    assert crash.read(said("Inliner").split("\n"), 1, {})[0].message.endswith("(in pass Inliner)")


def test_an_error_that_the_user_names_comes_before_the_crash_that_follows_another():
    outcome = Outcome("error: no forward pass\nerror: no reverse pass\n", -11, 0)
    first = CommandReader(re.compile("forward"))(outcome, Sources({}, ""))[0]
    assert first.message == "error: no forward pass"


def test_the_verifiers_words_before_the_passes_and_after_one_are_two_bugs():
    def read(verdict):
        said = f"Only PHI nodes may reference their own value!\n  %a = add i32 %a, 1\n{verdict}\n"
        return CommandReader(None)(Outcome(said, 1, 0.0), Sources({"t.ll": b""}, "t.ll"))

    after, before = read("Broken module found"), read("opt: t.ll: error: input module is broken!")
    goal = Goal.keeping(after[0], after, None)
    assert (goal.find(after), goal.find(before)) == (after[0], None)
