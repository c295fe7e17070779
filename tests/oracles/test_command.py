"""The user's command, in its mirror of the user's directory."""

from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from processes import LINES, NEEDLES, TEST
from support import contents, script

import irreduce
from irreduce.core.candidate import Candidate
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Containment
from irreduce.job import inputs
from irreduce.oracles import workspace
from irreduce.oracles.command import CommandOracle
from irreduce.oracles.workspace import Workspace


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = tmp_path / "my work"
    (home / "sub").mkdir(parents=True)
    monkeypatch.chdir(home)
    Path("in.txt").write_text(LINES)
    Path("notes").write_text("mine\n")
    Path("sub/deep").write_text("deep\n")
    return home


def oracle(command, **options):
    around = Workspace.around(inputs.read("in.txt"), Options(**options), command)
    return CommandOracle(command, around)


@contextmanager
def running(command, **options):
    with closing(oracle(command, **options).start(Containment())) as session:
        yield lambda: session.run(Call(Candidate({"in.txt": b"candidate\n"}, "in.txt"))).output


@pytest.mark.parametrize(
    "deed",
    [
        "echo x > new",
        "echo x > notes",
        "echo x >> sub/deep",
        "echo x > link",
        "echo x > in.txt",
        "mv notes other",
        "mv sub other",
        "rm -r ./*",
        "chmod 0 notes",
        "rm notes; mkdir notes",
        "ln -sf sub/deep notes",
        "ln -sf notes link.new; ln -sf sub/deep link",
        "echo x > ../beside",
        'echo x > "{home}/notes"',
    ],
)
def test_what_a_command_does_reaches_neither_the_user_nor_the_next_call(home, tmp_path, deed):
    Path("link").symlink_to("notes")
    before = contents(tmp_path)
    look = "ls . sub; cat notes link sub/deep {}; "
    with running(look + deed.format(home=home)) as run:
        first = run()
        assert first.endswith("mine\nmine\ndeep\ncandidate\n")
        assert run() == first
    assert contents(tmp_path) == before


def test_a_named_file_is_safe_beyond_the_copying_budget(monkeypatch):
    monkeypatch.setattr(workspace, "COPY_BYTES", 0)
    with running("cat sub/*; echo x > notes") as run:
        assert run() == "deep\n"
    assert Path("notes").read_text() == "mine\n"


def test_a_tool_in_a_sibling_build_finds_its_libraries(tmp_path):
    for folder in ("bin", "lib"):
        (tmp_path / "build" / folder).mkdir(parents=True)
    (tmp_path / "build/lib/data").write_text("library\n")
    script(tmp_path / "build/bin/opt", 'cat "$(dirname "$0")/../lib/data" "$1"')
    with running("../build/bin/opt {}") as run:
        assert run() == "library\ncandidate\n"


def test_with_copies_a_folder_that_no_word_names(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/table").write_text("table\n")
    command = "cat ../d*/t*; echo x | tee ../d*/t* > /dev/null"
    with running(command, with_paths=(Path("../data"),)) as run:
        assert run() == run() == "table\n"
    assert (tmp_path / "data/table").read_text() == "table\n"


def test_with_a_missing_path_is_refused():
    with pytest.raises(irreduce.UsageError, match=r"--with .*nowhere does not exist"):
        oracle("true", with_paths=(Path("nowhere"),))


def test_output_names_the_users_paths(home):
    with running("echo {}") as run:
        assert run() == f"{home}/in.txt\n"


def test_without_braces_the_candidate_is_on_standard_input():
    with running("cat") as run:
        assert run() == "candidate\n"


def test_a_script_may_read_the_input_by_its_name():
    script(Path("test.sh"), TEST.replace('"$1"', "in.txt"))
    assert irreduce.reduce("in.txt", test="test.sh").text == NEEDLES


def test_tools_are_the_programs_that_a_command_and_its_scripts_start():
    script(Path("test.sh"), "# sort is not run\nif A=1 timeout 5 sed x | grep cat; then :; fi")
    assert oracle("cd sub && ../x; ./test.sh {}").tools()[-3:] == ("./test.sh", "sed", "grep")


def test_a_hang_is_kept():
    Path("in.txt").write_text("a\nloop\n")
    command = "if grep -q loop {}; then sleep 600; fi"
    assert irreduce.reduce("in.txt", run=command, hang=True, timeout=2).text.strip() == "loop"


def test_a_candidate_that_hangs_is_refused_without_a_timeout_being_given():
    Path("in.txt").write_text("needle\nexit\n")
    script(Path("test.sh"), 'grep -q needle "$1" && { grep -q exit "$1" || sleep 600; }')
    assert irreduce.reduce("in.txt", test="test.sh").text.split() == ["needle", "exit"]
