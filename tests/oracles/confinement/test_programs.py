"""Programs whose edited copies would harm the user's files."""

import os
import shutil
import socket
import sys
from pathlib import Path

import pytest
from pythons import need_packages
from support import missing, need

PROGRAMS = Path(__file__).with_name("destructive")
DESTRUCTIVE = sorted(path.name for path in PROGRAMS.glob("*.[pj][yl]"))
PYTHON = ("--python", sys.executable)
FAILURE = '{}["steps"]\n'
WRITES_HOME = 'import os\nopen(os.path.expanduser("~/sim.log"), "a").write("x")\n' + FAILURE


def keeps_the_key_error(done):
    assert (done.returncode, "Failure:  KeyError" in done.stderr) == (0, True), done.stderr
    return True


@pytest.mark.parametrize("name", DESTRUCTIVE)
def test_a_destructive_program_is_reduced_and_changes_nothing(user, name):
    is_julia = name.endswith(".jl")
    need(*["julia"] * is_julia)
    shutil.copy(PROGRAMS / name, name)
    options = ["-j1"] if is_julia else [*PYTHON, "-j2"]  # Each Julia worker takes long to start.
    done = user.reduce(name, *options, "--report", user.folder / "bug")
    assert keeps_the_key_error(done) and done.changed == []
    assert done.stderr.count("Discarding the writes") == 1
    assert (user.folder / "bug/reproduce.sh").exists()  # It has been run, too.


@pytest.mark.parametrize("name", [name for name in DESTRUCTIVE if name.endswith(".py")])
@pytest.mark.parametrize("machine", ["landlock", "ubuntu"])
def test_without_overlays_it_is_refused_and_changes_nothing(user, name, machine):
    shutil.copy(PROGRAMS / name, name)
    done = user.reduce(name, *PYTHON, machine=machine)
    assert (done.returncode, done.changed, done.result) == (2, [], None), done.stderr
    assert f"--writable {user.home}/" in done.stderr


@pytest.mark.parametrize("machine", ["overlays", "unwatched overlays"])
@pytest.mark.parametrize("how", [PYTHON, ("--run", f"{sys.executable} {{}} | cat; exit 1")])
def test_every_call_starts_from_the_same_files_and_reads_back_its_writes(user, machine, how):
    """Each statement is needed only if no earlier candidate has done its work already."""
    program = f"""
        import os
        os.mkdir("{user.home}/a")
        os.mkdir("{user.home}/a/b")
        os.remove("store/table.bin")
        os.mkdir("{user.files}/disk/table.bin")
        os.mkdir("{user.files}/disk/table.bin/c")
        print(os.listdir("../a"), os.listdir("../../disk/table.bin"))
        """
    text = user.write("a.py", program).read_text()
    done = user.reduce("a.py", *how, "--oracle", "['b'] ['c']", "-j1", machine=machine)
    assert (done.result, done.changed) == (text, []), done.stderr


@pytest.mark.parametrize(
    "deed",
    [
        'open("new", "x")',
        'open("../new", "x")',
        'os.symlink("x", "new")',
        'os.remove("store")',
        'os.rename("store", "new")',
        'os.remove("../shared/prices.csv")',
        'assert os.access("results", os.W_OK); os.chmod("results", 0o500)',
        'assert open("notes").read() == "mine"; open("notes", "a").write("!")',
    ],
)
def test_no_kind_of_change_is_left_for_the_next_call(user, deed):
    user.write("notes", "mine")
    user.write("a.py", f"import os\n{deed}\n{FAILURE}")
    test = f"{sys.executable} {{}} 2>&1 | grep ^KeyError && grep -qF '{deed[:9]}' {{}} && exit 3"
    done = user.reduce("a.py", "--run", test, "-j1", "--time-limit=0.01")
    assert (done.returncode, done.changed, "Flaky" in done.stderr) == (0, [], False), done.stderr


@pytest.mark.parametrize("machine", ["overlays", "landlock", "nothing"])
@pytest.mark.parametrize("path", ["results/final.csv", "../shared/prices.csv", "store/table.bin"])
def test_a_relative_write_is_private_in_a_crowded_directory(user, machine, path):
    (user.work / "frames").mkdir()
    for number in range(1200):
        (user.work / "frames" / str(number)).touch()
    user.write(
        "a.py", f'p = "{path[:4]}" + "{path[4:]}"\nopen(p, "a").write("x")\n{{}}[open(p).read()]'
    )
    done = user.reduce("a.py", *PYTHON, "--oracle", r"\nx", machine=machine)
    assert keeps_the_key_error(done) and done.changed == []


@pytest.mark.parametrize("machine", ["landlock", "unwatched landlock"])
def test_a_denial_is_never_the_failure(user, machine):
    user.write("a.py", WRITES_HOME)
    for chosen in ((), ("--oracle", "Error")):
        done = user.reduce("a.py", *PYTHON, *chosen, machine=machine)
        assert (done.returncode, done.changed) == (2, [])
        assert f"--writable {user.home}/sim.log" in done.stderr
    (user.home / "sim.log").touch()
    done = user.reduce("a.py", *PYTHON, "--writable=~/sim.log", machine=machine)
    assert keeps_the_key_error(done) and done.changed == ["home/sim.log"]


def test_a_swallowed_denial_needs_the_failure_to_be_named(user):
    user.write("a.py", f'import shutil\nshutil.rmtree("{user.home}/runs", True)\n{FAILURE}')
    assert user.reduce("a.py", *PYTHON, machine="landlock").returncode == 2
    done = user.reduce("a.py", *PYTHON, "--oracle", "KeyError", machine="landlock")
    assert keeps_the_key_error(done) and done.changed == []
    assert f"The write to {user.home}/runs is denied" in done.stderr


@pytest.mark.parametrize("machine", ["overlays", "landlock"])
def test_an_error_that_the_user_gets_too_is_a_failure(user, machine):
    (user.home / "drafts").chmod(0o555)
    user.write("a.py", f'x = 1\nopen("{user.home}/drafts/new", "w")\n')
    done = user.reduce("a.py", *PYTHON, machine=machine)
    assert (done.returncode, "Failure:  PermissionError" in done.stderr) == (0, True), done.stderr


def test_where_nothing_confines_that_is_said_before_any_edited_copy_runs(user):
    user.write("a.py", "x = 1\n" + FAILURE)
    done = user.reduce("a.py", *PYTHON, machine="nothing")
    assert keeps_the_key_error(done) and "UNCONFINED" in done.stderr.splitlines()[0]
    quiet = user.reduce("a.py", *PYTHON, "--unconfined", machine="nothing")
    assert "UNCONFINED" not in quiet.stderr


@pytest.mark.parametrize("machine", ["overlays", "landlock"])
@pytest.mark.parametrize("path", ["results", "../runs", "../fresh"])
def test_a_writable_folder_is_real_and_its_neighbours_are_not(user, machine, path):
    program = f"""
        import os
        real = os.path.realpath("{user.work}/{path}")
        os.makedirs(real, exist_ok=True)
        open(real + "/draft", "w").write("x")
        os.replace(real + "/draft", "{path}/kept")
        open("a.log", "w")
        {{}}[open("{path}/kept").read()]
        """
    user.write("a.py", program)
    done = user.reduce("a.py", *PYTHON, "--writable", path, "--time-limit=0.01", machine=machine)
    assert keeps_the_key_error(done)
    assert (user.work / path / "kept").read_text() == "x"
    assert {(user.files / name).parent.resolve() for name in done.changed} <= {
        (user.work / path).resolve(),
        user.home,
    }


@pytest.mark.parametrize(
    ("machine", "out"), [("overlays", "results"), ("overlays", "~/runs"), ("landlock", "~/runs")]
)
def test_a_writable_folder_may_be_removed_and_made_again(user, machine, out):
    program = f"""
        import os, shutil
        out = os.path.expanduser("{out}")
        shutil.rmtree(out)
        os.makedirs(out)
        open(out + "/a", "w").write("1")
        os.rename(out + "/a", out + "/b")
        {{}}[tuple(os.listdir(out))]
        """
    user.write("a.py", program)
    options = (f"--writable={out}", "-j1", "--time-limit=0.01")
    done = user.reduce("a.py", *PYTHON, *options, machine=machine)
    assert "Failure:  KeyError: ('b',)" in done.stderr


def test_a_denied_removal_names_its_folder_and_a_denied_cache_is_no_obstacle(user):
    user.write("a.py", f'import shutil\nshutil.rmtree("{user.home}/runs/latest")\n{FAILURE}')
    done = user.reduce("a.py", *PYTHON, machine="landlock")
    assert f"--writable {user.home}/runs/latest if" in done.stderr
    program = f"""
        import os
        try:
            os.mkdir("{user.home}/.config")
        except OSError as error:
            print(error)
        {FAILURE}"""
    user.write("a.py", program)
    assert keeps_the_key_error(user.reduce("a.py", *PYTHON, machine="landlock"))


def test_the_input_is_safe_in_a_writable_folder(user):
    program = """
        import contextlib, os
        open("log", "a").write("x")
        open(__file__, "w")
        with contextlib.suppress(OSError):
            os.remove(__file__)
        {}["steps"]
        """
    user.write("a.py", program)
    done = user.reduce("a.py", *PYTHON, "--writable", ".", "--time-limit=0.01")
    assert keeps_the_key_error(done) and done.changed == ["home/work/log"]


def test_a_project_is_safe_in_a_writable_folder(user):
    user.write("p/run.py", f'import shutil\nshutil.rmtree("{user.work}/p", True)\n{FAILURE}')
    done = user.reduce("p", "--entry", "run.py", *PYTHON, "--writable", ".", "--time-limit=0.01")
    assert keeps_the_key_error(done) and done.changed == []


def test_a_folder_that_was_removed_and_made_again_is_whole_in_the_next_call(user):
    program = f"""
        import os, shutil
        found = os.listdir("{user.files}/disk")
        shutil.rmtree("{user.files}/disk")
        os.mkdir("{user.files}/disk")
        {{}}[found[0]]
        """
    user.write("a.py", program)
    done = user.reduce("a.py", *PYTHON, "-j1", mounts=("--tmpfs", user.home / "drafts"))
    assert keeps_the_key_error(done) and "shutil" not in done.result
    assert "Flaky" not in done.stderr


def test_a_temporary_file_that_is_renamed_while_open_gets_the_rest_of_its_data(user):
    program = """
        import os, tempfile
        with tempfile.NamedTemporaryFile("w", delete=False) as draft:
            draft.write("whole")
            os.replace(draft.name, "state")
        os.rename("state", "kept")
        {}[open("kept").read()]
        """
    user.write("a.py", program)
    done = user.reduce("a.py", *PYTHON, "--time-limit=0.01")
    assert "Failure:  KeyError: 'whole'" in done.stderr and done.changed == []


def test_discarded_writes_count_as_memory(user):
    program = 'import time\nf = open("big", "w")\nfor _ in range(300): f.write("x" * 10**6)\n'
    user.write("a.py", program + "time.sleep(5)\n" + FAILURE)
    done = user.reduce("a.py", *PYTHON, "--memory-limit=200M", "--oracle", "KeyError")
    assert (done.returncode, "outgrew --memory-limit" in done.stderr) == (2, True)


def test_unconfined_writes_are_real(user):
    user.write("a.py", WRITES_HOME)
    done = user.reduce("a.py", *PYTHON, "--unconfined", "--time-limit=0.01")
    assert keeps_the_key_error(done) and done.changed == ["home/sim.log"]


def test_a_folder_with_mounts_below_it_is_covered_piece_by_piece(user):
    user.write("../.profile", "mine")
    user.write("notes", "mine")
    program = """
        import os
        for path in ("../.profile", "notes", "../runs/new", "../drafts/thesis.tex"):
            open(path, "a").write("!")
        os.mkdir("../new")
        os.remove("store")
        os.rename("../drafts", "../old")
        os.remove("../old/thesis.tex")
        os.remove("../shared/prices.csv")
        os.rmdir("../shared")
        print([open(path).read() for path in ("../.profile", "notes")], os.listdir("../runs"))
        """
    user.write("a.py", program)
    mounts = ("--tmpfs", user.home / "runs", "--tmpfs", user.work / "results")
    done = user.reduce("a.py", *PYTHON, "--oracle", "'mine!', 'mine!'] ['new']", mounts=mounts)
    assert (done.returncode, done.changed) == (0, []), done.stderr


def test_files_of_another_group_can_be_changed_too(user):
    """As in a cluster's project folder. A user namespace has no name for that group."""
    if os.geteuid():
        missing("root, to give files to another group")
    for number in range(30):
        user.write(f"results/deep/{number}.tmp", "x")
    program = """
        import shutil
        open("../shared/prices.csv", "a").write("4")
        shutil.rmtree("res" + "ults")
        {}[open("../shared/prices.csv").read()]
        """
    user.write("a.py", program)
    for path in user.files.rglob("*"):
        os.lchown(path, -1, 4321)
    done = user.reduce("a.py", *PYTHON, "--oracle", r"3\n4")
    assert keeps_the_key_error(done) and done.changed == []


def test_a_project_keeps_what_is_not_its_own_and_loses_what_is_removed(user):
    user.write("p/run.py", 'import lib.spare\nimport os\n{}[open(".venv/data").read()]\n')
    user.write("p/lib/spare.py", "x = 1\n")
    user.write("p/.venv/pyvenv.cfg", "")
    user.write("p/.venv/data", "installed")
    done = user.reduce("p", "--entry", "run.py", *PYTHON, "--oracle", "'installed'")
    assert keeps_the_key_error(done) and done.changed == []
    assert os.listdir(user.folder / "out/p") == ["run.py"]
    user.write("p/run.py", "import lib.spare\n" + FAILURE)
    test = f"grep -q spare run.py && {sys.executable} run.py 2>&1 | grep -q KeyError && exit 3"
    user.reduce("p", "--run", test)
    assert (user.folder / "out/p/lib/spare.py").exists()


@pytest.mark.parametrize("machine", ["overlays", "landlock"])
def test_the_network_services_and_shared_memory_stay(user, machine):
    with socket.create_server(("127.0.0.1", 0)) as ours, socket.socket(socket.AF_UNIX) as service:
        service.bind(path := str(user.folder / "s"))
        service.listen(100)
        program = f"""
            import multiprocessing, socket
            socket.create_connection({ours.getsockname()})
            socket.socket(socket.AF_UNIX).connect("{path}")
            multiprocessing.Lock()
            {FAILURE}"""
        user.write("a.py", program)
        done = user.reduce("a.py", *PYTHON, "--time-limit=0.01", machine=machine)
    assert keeps_the_key_error(done)


def test_the_sandbox_takes_writes_and_has_no_network_nor_other_processes(user):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        program = f"""
            import os, socket
            open(os.path.expanduser("~/sim.log"), "w")
            is_cut_off = socket.socket().connect_ex({ours.getsockname()}) != 0
            own = socket.create_server(("127.0.0.1", 0))
            socket.create_connection(own.getsockname())
            {{}}[is_cut_off, os.path.exists("/proc/{os.getpid()}")]
            """
        user.write("a.py", program)
        done = user.reduce("a.py", *PYTHON, "--sandbox", "--time-limit=0.01")
    assert "Failure:  KeyError: (True, False)" in done.stderr and done.changed == []


def test_the_sandbox_refuses_where_it_cannot_work(user):
    user.write("a.py", FAILURE)
    done = user.reduce("a.py", *PYTHON, "--sandbox", machine="ubuntu")
    assert (done.returncode, "--sandbox is not possible here" in done.stderr) == (2, True)


@pytest.mark.parametrize("machine", ["overlays", "landlock"])
def test_numbas_cache_stays_warm_and_is_not_the_users(user, machine):
    need_packages("numba")
    user.write("../lib/fast.py", "import numba\n@numba.njit(cache=True)\ndef f(): return 1\n")
    report = 'print("hits", sum(fast.f.stats.cache_hits.values()))'
    user.write("a.py", f"import fast\nfast.f()\n{report}\n{FAILURE}")
    test = (
        f"#!/bin/sh\nPYTHONPATH=../lib python $1 2>&1 | tee -a {user.folder}/log | grep -q KeyError"
    )
    user.write("t.sh", test)
    done = user.reduce("a.py", "--test", "./t.sh", "-j1", "--time-limit=0.01", machine=machine)
    assert (done.returncode, done.changed) == (0, []), done.stderr
    hits = [line for line in (user.folder / "log").read_text().splitlines() if "hits" in line]
    assert hits[:2] == ["hits 0", "hits 1"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--sandbox", "--unconfined"], "keep one"),
        (["--writable", "/"], "use --unconfined"),
        (["--writable", "a.py"], "never modified"),
        (["--writable", "no/such"], "check the path"),
    ],
)
def test_options_that_make_no_sense_are_refused(user, arguments, said):
    user.write("a.py", FAILURE)
    done = user.reduce("a.py", *arguments)
    assert (done.returncode, said in done.stderr) == (2, True)
