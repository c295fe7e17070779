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
