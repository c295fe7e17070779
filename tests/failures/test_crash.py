import pytest

from irreduce.failures import crash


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
