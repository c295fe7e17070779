"""What each pass over plain text offers."""

import pytest

from irreduce.core.failure import Hints
from irreduce.source.passes import text
from irreduce.source.spans import Sources


def edits(source, before):
    program = Sources({"a": before.encode()}, "a")
    return program, list(source(program, Hints()))


@pytest.mark.parametrize(
    ("source", "before", "after"),
    [
        (text.sections, "---\na\n...\n---\nb\n", ["---\na\n...\n", "---\nb\n"]),
        (text.paragraphs, "a\nb\n\nc\n\nd {\ne\n\n}\n", ["c\n\nd {\ne\n\n}\n"]),
        (text.indented, "a:\n b:\n\tc\n\n d\ne\n", ["e\n", "a:\n\n d\ne\n"]),
        (text.indented, "a {\n b\n}\n", []),
        (text.annotations, "a (at 1) (b)\nf(at 2) (at (3))\n", ["a  (b)\nf(at 2) \n"]),
        (text.dependents, "%a = %b\n%b = %a, %c\nuse %d\n", ["use %d\n"] * 2),
        (text.leftovers, "a {\nb\n}\n", ["a {\n}\n"]),
        (text.mentions, "%1 = @f\nuse %1\nf: 1\n", ["use %1\n", "f: 1\n"]),
        (text.repeats, "dead a, dead b, c", ["a, b, c"]),
    ],
)
def test_before_and_after(source, before, after):
    program, found = edits(source, before)
    assert [program.apply([edit]).documents["a"].data.decode() for edit in found] == after


def test_a_definition_is_offered_anew_when_its_last_use_has_gone():
    program, (last, definition, use) = edits(text.lines, "use %a\n%a = 1\nend\n")
    again = list(text.lines(program.apply([use]), Hints()))
    assert (last in again, definition in again) == (True, False)
