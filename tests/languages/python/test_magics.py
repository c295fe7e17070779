import pytest

from irreduce.languages.python.model.magics import translate


@pytest.mark.parametrize(
    ("cell", "python"),
    [
        ("%%time\nf()", "\nf()"),
        ("%timeit -n 3 -r1 f(-x)", "f(-x)"),
        ("a = %time f()", "a = f()"),
        ("%env A=b c", 'import os; os.environ["A"] = "b c"'),
        ("!rm -r \\\n  build\nf()", "\n\nf()"),
        ("if a:\n    !ls\nfiles = !ls", "if a:\n    pass\nfiles = []"),
        ("%%bash\nls", ""),
        ("np.ones?\n%matplotlib inline", "\n"),
        ("%%writefile m.py\nx = 1", 'with open("m.py", "w") as file: file.write("x = 1")'),
    ],
)
def test_magics(cell, python):
    assert translate(cell) == python


@pytest.mark.parametrize("cell", ["a = (b\n%c)", 'a = """\n!not a command\n"""', "a = b \\\n% c"])
def test_what_only_looks_like_a_magic_stays(cell):
    assert translate(cell) == cell
