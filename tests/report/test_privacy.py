import pytest

from irreduce.report.privacy import Privacy

ALICE = Privacy("/srv/people/alice", "alice")


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ('File "/srv/people/alice/run.py"', 'File "~/run.py"'),
        ("-I/srv/people/alice/include", "-I~/include"),
        ("-I/home/bob/include file:///home/bob/x", "-I~/include file://~/x"),
        ("/home/bob.smith/x and /Users/carol/y", "~/x and ~/y"),
        (r"C:\Users\dave\a.jl C:\5CUsers\5Cdave\5Ca", r"~\a.jl ~\5Ca"),
        ("/scratch/alice/x /tmp/pytest-of-alice/0", "/scratch/USER/x /tmp/pytest-of-USER/0"),
        ("alice@node7", "USER@node7"),
        ("/nfs/home/bob/x", "/nfs/home/USER/x"),
        ("alice = malice / alice2", "alice = malice / alice2"),
    ],
)
def test_homes_and_names_go_and_words_stay(text, scrubbed):
    assert ALICE.scrubbed(text) == scrubbed


def test_a_file_keeps_the_length_of_its_strings():
    data = b'@s = constant [21 x i8] c"/srv/people/alice/\xff\\00" ; /home/bob/x'
    masked = ALICE.masked(data)
    assert len(masked) == len(data)
    assert b"alice" not in masked and b"bob" not in masked and b"\xff" in masked


def test_a_program_keeps_a_variable_that_has_the_users_name():
    assert Privacy("/root", "root").masked(b"y = x/root + 1") == b"y = x/root + 1"


def test_anonymous_text_names_no_folder_and_not_the_input():
    privacy = Privacy("/home/alice", "alice", is_anonymous=True, file_names=("plan.py",))
    text = "/home/alice/plan/.venv/site-packages/numba/a.py, /data/plan/plan.py:3 >/dev/null"
    assert privacy.scrubbed(text) == "…/site-packages/numba/a.py, …/reduced.py:3 >/dev/null"


def test_a_user_with_no_home_and_no_name_changes_nothing():
    assert Privacy("", "").scrubbed("/usr/lib/x a@b") == "/usr/lib/x a@b"
