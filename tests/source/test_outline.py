import pytest
from support import edited

from irreduce.core.failure import Hints, Place
from irreduce.languages.cxx import passes as cxx
from irreduce.languages.cxx.program import CxxProgram
from irreduce.languages.python.model.program import PythonProgram
from irreduce.source import parsed, words
from irreduce.source.passes import coarse

BY_NAME = {row.name: row for row in (*coarse.PASSES, *cxx.PASSES)}
KINDS = {"a.ii": CxxProgram, "a.py": PythonProgram}


@pytest.fixture(autouse=True)
def all_is_large_and_nothing_is_parsed(monkeypatch):
    monkeypatch.setattr(parsed, "LARGE_BYTES", 0)
    for kind in KINDS.values():
        monkeypatch.setattr(kind, "outlined_down_to", -1)
    monkeypatch.setattr(CxxProgram, "parse", lambda *_: pytest.fail("it was parsed"))


def read(file, text):
    return KINDS[file]({file: text.encode()}, file)


def text(program):
    return program.candidate.files[program.entry].decode()


def after_each(program, name, hints=Hints()):  # noqa: B008
    return [edited(program, [edit]) for edit in BY_NAME[name].edits(program, hints)]


@pytest.mark.parametrize(
    ("file", "name", "before", "afters"),
    [
        (
            "a.ii",
            "outline-roots",
            "int a();\n// Why.\nint b() { return a(); }\nint main() {}\n",
            ["int a();\n// Why.\nint b() { return a(); }\n", "int main() {}\n"],
        ),
        (
            "a.ii",
            "outline-roots",
            "namespace n {\nint a(int (*)());\nusing ::a;\n}\nstruct B;\nstruct A { B *b; };\n",
            [
                "namespace n {\nint a(int (*)());\nusing ::a;\n}\n",
                "namespace n {\n}\nstruct B;\nstruct A { B *b; };\n",
            ],
        ),
        (
            "a.ii",
            "outline-roots",
            "enum { X, Y };\ntypedef int (*F)();\nF f = Y;\nchar c = '}';\n",
            ["enum { X, Y };\ntypedef int (*F)();\nF f = Y;\n", "char c = '}';\n"],
        ),
        (
            "a.ii",
            "outline-roots",
            "enum { X, /* Why. */ Y };\nint x = Y;\nint y;\n",
            ["enum { X, /* Why. */ Y };\nint x = Y;\n", "int y;\n"],
        ),
        (
            "a.ii",
            "outline-bodies",
            'struct S {\n  S() : a{1}, b(2) { f("}"); }\n};\nvoid S::g() { h(); }\nS s;\n',
            [
                'struct S {\n  S() : a{1}, b(2) { f("}"); }\n};\nS s;\n',
                "struct S {\n  S();\n};\nvoid S::g() { h(); }\nS s;\n",
            ],
        ),
        (
            "a.ii",
            "outline-members",
            "struct S {\npublic:\n  bool operator<(S);\n  int a;\n};\nint b = S().a;\n",
            ["struct S {\npublic:\n  int a;\n};\nint b = S().a;\n"],
        ),
        (
            "a.ii",
            "outline-namesakes",
            "int f(int);\nint f(char);\nint a = f(1);\n",
            ["int f(int);\nint a = f(1);\n", "int f(char);\nint a = f(1);\n"],
        ),
        (
            "a.ii",
            "outline-steps",
            "void f() {\n  if (a) b();\n  else c();\n  d = {1};\n}\n",
            ["void f() {\n  if (a) b();\n  else c();\n}\n", "void f() {\n  d = {1};\n}\n"],
        ),
        (
            "a.ii",
            "line-markers",
            '# 1 "a.c"\n# 1 "/usr/h" 1 3 4\nint a;\n# 9 "/usr/h" 3\nint b;\n# 2 "a.c" 2\nint c;\n',
            ["int a;\nint b;\nint c;\n", '# 1 "system.h" 3\nint a;\nint b;\n# 1 "own"\nint c;\n'],
        ),
        ("a.ii", "noise", "int f() __attribute__((a(1, (2))));\n", ["int f();\n"]),
        (
            "a.py",
            "outline-roots",
            "def a():\n    b()\ndef b():\n    a()\n@known\ndef c(): pass\n",
            ["def a():\n    b()\ndef b():\n    a()\n", "@known\ndef c(): pass\n"],
        ),
        (
            "a.py",
            "outline-bodies",
            "def a(): return 1\r\ndef b():\r\n\tx\r\n\ta()  # why\r\nb()\r\n",
            [
                "def b():\r\n\tpass\r\nb()\r\n",
                "def a(): pass\r\ndef b():\r\n\tx\r\n\ta()  # why\r\nb()\r\n",
            ],
        ),
        (
            "a.py",
            "outline-members",
            "if a:\n    b\nelse:\n    c\n",
            ["if a:\n    b\nelse:\n    pass\n", "if a:\n    pass\nelse:\n    c\n"],
        ),
    ],
)
def test_a_cut_takes_along_what_only_it_mentions(file, name, before, afters):
    assert list(map(text, after_each(read(file, before), name))) == afters


def test_the_outline_follows_the_cuts_without_being_made_again(monkeypatch):
    source = "def f():\n    a\n    b\n\n    if c:\n        d\n    e\ndef g():\n    h\nf(), g()\n"
    program, seen = read("a.py", source), []
    assert program.outline.files
    monkeypatch.setattr(PythonProgram, "outline_parts", lambda *_: pytest.fail("made again"))
    for index in (-1, 2, 0, 1):
        program = after_each(program, "outline-steps")[index]
        seen.append(text(program).partition("def g")[0])
    assert seen == [
        "def f():\n    b\n\n    if c:\n        d\n    e\n",
        "def f():\n    b\n\n    if c:\n        pass\n    e\n",
        "def f():\n    b\n\n    if c:\n        pass\n",
        "def f():\n\n    if c:\n        pass\n",
    ]
    assert text(after_each(program, "outline-bodies")[0]).endswith("g():\n    pass\nf(), g()\n")


def test_the_line_of_the_message_is_not_offered():
    hints = Hints(places=(Place("/tmp/work/a.ii", 2),))
    results = after_each(read("a.ii", "int a;\nint b;\n"), "outline-roots", hints)
    assert list(map(text, results)) == ["int b;\n"]
    results = after_each(read("a.ii", "int f() { a; }\nint g() { b; }\n"), "outline-bodies", hints)
    assert list(map(text, results)) == ["int f();\nint g() { b; }\n"]


def test_any_byte_of_a_large_file_can_be_anonymized():
    program = CxxProgram({"a.ii": b"// Andr\xe9\nint secret;\n"}, "a.ii")
    assert next(words._free_words(program, b"n")) == b"n1"


def test_the_origin_needs_no_parse():
    [_, result] = after_each(read("a.ii", "int f() {}\n\nint g() {\n}\n"), "outline-roots")
    assert (result.origin().functions, result.origin().lines) == (("g",), {"a.ii": (3, 4)})


@pytest.mark.parametrize(
    "source", ["}}int a;", "void f() { if (", "struct S {", "namespace n { /*", "f()" + "{" * 5000]
)
def test_unbalanced_text_has_an_outline(source):
    results = after_each(read("a.ii", f"int z;\n{source}"), "outline-roots")
    assert source in map(text, filter(None, results))
