import pytest

from irreduce.core.failure import Goal
from irreduce.failures import verifier

TWO = """\
Instruction does not dominate all uses!
  %6 = invoke i32 @next(ptr %0)
          to label %7 unwind label %11
  call void @llvm.lifetime.end.p0(ptr %6), !dbg !7
Attribute 'signext' applied to incompatible type!
ptr @f
"""


def test_the_signature_is_the_message_and_the_opcodes():
    first, second = verifier.read(TWO)
    assert first.signature == (first.message, "invoke", "call llvm.lifetime.end")
    assert second.signature == ("Attribute 'signext' applied to incompatible type!",)
    assert second.hints.names == ("f",)


def test_a_message_may_begin_like_metadata():
    (failure,) = verifier.read("!dbg attachment points at wrong subprogram\n!4 = !DILocation()\n")
    assert failure.message == "!dbg attachment points at wrong subprogram"


def test_a_parse_error_is_the_same_wherever_it_is():
    one = verifier.read("opt: a.ll:3:9: error: '%x' defined with type 'i64' but expected 'i32'\n")
    two = verifier.read("<string>:70:2: error: '%y' defined with type 'i64' but expected 'i32'\n")
    assert one[0].signature == two[0].signature


def test_among_other_output_only_a_verdict_makes_a_complaint():
    assert verifier.read("Hello!\n  indented\n", trusted=False) == []
    noisy = f"loading plugin\n{TWO}LLVM ERROR: Broken module found, compilation aborted!\n"
    assert len(verifier.read(noisy, trusted=False)) == 2


def test_a_new_kind_of_complaint_is_another_bug():
    first, second = verifier.read(TWO)
    assert Goal.keeping(first, [first, second], None).find([second, first]) is first
    assert Goal.keeping(first, [first], None).find([second, first]) is None
    assert Goal.keeping(first, [first], None, loose=True).find([second, first]) is first


def test_a_message_may_begin_like_a_type():
    (failure,) = verifier.read("label requires a valid scope\nlabel %entry\ni32 7\nptr null\n")
    assert failure.text == "label requires a valid scope\nlabel %entry\ni32 7\nptr null"


@pytest.mark.parametrize(
    "printed",
    ["i7", "ptr addrspace(1)", 'target("a)", i8)', "%T = type { i8, <2 x ptr> }", "void (i8)*"],
)
def test_what_follows_a_type_on_its_line_is_read(printed):
    output = f"First!\n {printed}  %a = load i8, ptr %p\nSecond!\n {printed}third one\n"
    signatures = [failure.signature for failure in verifier.read(output)]
    assert signatures == [("First!", "load"), ("Second!",), ("third one",)]


@pytest.mark.parametrize(
    ("before", "verdict"),
    [
        ("", "opt: a.ll: error: input module is broken!"),
        ("", "in function f\nLLVM ERROR: Broken function found"),
        ("loading\nFirst!\n", "last\nLLVM ERROR: Broken module found"),
    ],
)
def test_a_message_needs_no_exclamation_mark(before, verdict):
    failures = verifier.read(f"{before}guard must have a bundle\n{verdict}\n", trusted=False)
    messages = [failure.message for failure in failures]
    assert "guard must have a bundle" in messages
    assert "loading" not in messages


def test_what_a_script_prints_first_is_no_message():
    said = "checking a.ll\nfirst must be so\nsecond!\nopt: a.ll: error: input module is broken!\n"
    assert [f.message for f in verifier.read(said, trusted=False)] == [
        "first must be so",
        "second!",
    ]
