import pytest

from irreduce.core.errors import UsageError
from irreduce.languages.llvm.model.limits import check_limits


@pytest.mark.parametrize(
    ("start", "opener", "closer"),
    [
        ("@g = external global ", "{\n", "}\n"),
        ("@g = external global ", "[1 x ; ]\n", "]"),
        ("%T = type ", "{ i8,\n" * 5, ""),
        ("!0 = ", '!{!"}",\n', "}"),
        ("!0 = ", "!DILocation(line: 1, inlinedAt:\n", ")"),
        ("@g = global ptr ", "getelementptr inbounds (i8, ptr\n", ", i64 1)\n"),
    ],
)
def test_nesting_across_lines_is_refused(start, opener, closer):
    with pytest.raises(UsageError, match="1,000 deep"):
        check_limits((start + opener * 1001 + closer * 1001).encode(), "a.ll")


@pytest.mark.parametrize(
    "text",
    [
        "@g = external global " + "{\n" * 1000 + "}\n" * 1000,
        "  %x = call i32 @f(i32 1, { ptr, …\n" * 3000,
        "define void @f() {\n  br label %a\n" * 3000,
        "[12:00:01] warning (a < b\n" * 3000,
        '; {\n"("\n' * 3000,
    ],
    ids=["at the limit", "cut lines", "cut functions", "prose", "comments and strings"],
)
def test_what_is_not_nested_past_the_limit_is_accepted(text):
    check_limits(text.encode(), "a.ll")
