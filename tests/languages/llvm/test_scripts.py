"""Test scripts that were written for llvm-reduce."""

import pytest
from support import irreduce, script

from irreduce import UsageError, reduce

MODULE = """\
; CHECK: call void @needle
define void @f() {
entry:
  call void @hay()
  call void @needle() nounwind
  ret void
}
declare void @needle()
declare void @hay()
"""


@pytest.mark.parametrize(
    "test",
    [
        'grep -q "call void @needle" "$1" && ! grep -q CHECK "$1"',
        'grep -q "@needle() #" "$1" && grep -q "= { nounwind }" "$1"',
        'grep -q "^entry:" "$1" && grep -q "^  call void @needle" "$1"',
    ],
    ids=["comments", "attribute-groups", "labels"],
)
def test_a_script_sees_the_module_as_llvm_prints_it(test, tmp_path):
    (tmp_path / "a.ll").write_text(MODULE)
    result = reduce("a.ll", test=script(tmp_path / "t.sh", test))
    assert "hay" not in result.text
    assert irreduce("-", "--test", "./t.sh", "--list", input=result.text).returncode == 0


def test_its_arguments_come_first_and_may_name_the_input_itself(tmp_path):
    (tmp_path / "a.ll").write_text(MODULE)
    body = (
        '[ "$1" = "--a b" ] && grep -q "$(sed -n "s/^; CHECK: //p" "$2" | grep . || echo no)" "$3"'
    )
    script(tmp_path / "t.sh", body)
    done = irreduce(
        "a.ll", "--test", "t.sh", "--test-arg", "--a b", "--test-arg", tmp_path / "a.ll"
    )
    assert done.returncode == 0, done.stderr
    assert "hay" not in (tmp_path / "a.reduced.ll").read_text()
    with pytest.raises(UsageError, match="--test-arg goes to a --test script"):
        reduce("a.ll", test_arg="x")
