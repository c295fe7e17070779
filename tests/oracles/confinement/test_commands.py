"""The user's own command: its logs arrive, and nothing else does."""

import json
import sys

import pytest
from processes import LINES, NEEDLES, TEST
from support import need

from irreduce.oracles.confinement.escapes import ENTERED_ENTRIES

NEEDLE = "declare void @needle()\ndeclare void @hay()\n"
VANDAL = """
    import os, shutil
    shutil.rmtree(os.path.expanduser("~/runs"), ignore_errors=True)
    print("needle")
    """
SHOWS = f'{sys.executable} "$1" 2>&1 | grep -q needle'
CONFINING = ["overlays", "landlock"]


def calls(user):
    return json.loads((user.folder / "facts").read_text())["oracle_calls"]


def reduce_with(user, script, machine, jobs=1, name="t.sh", program=VANDAL):
    user.write("a.py", program)
    user.write(name, script)
    test = ("--test", f"./{name}", "--oracle", "shown", "--json", user.folder / "facts")
    done = user.reduce("a.py", *test, "-j", jobs, machine=machine)
    assert done.result == 'print("needle")\n', done.stderr
    return done


@pytest.mark.parametrize("machine", [*CONFINING, "unwatched overlays", "unwatched landlock"])
@pytest.mark.parametrize("log", ["{home}/runs/log", '"$HOME"/runs/log', "~/runs/log", '"$LOG"'])
def test_a_scripts_log_gets_a_line_for_each_call(user, machine, log):
    script = f"#!/bin/sh\nLOG=$HOME/runs/log\necho >> {log.format(home=user.home)}\n{SHOWS} && echo shown"
    done = reduce_with(user, script, machine, jobs=2)
    assert done.changed == ["home/runs/log"]
    assert len((user.home / "runs/log").read_text()) == calls(user)


@pytest.mark.parametrize("machine", CONFINING)
def test_a_counter_a_lock_and_saved_crashes_arrive(user, machine):
    script = f"""
        #!/bin/bash
        set -e
        D={user.home}/runs
        until mkdir $D/lock 2>/dev/null; do sleep 0.01; done
        [ -f $D/count ] || echo 0 > $D/count
        n=$(($(cat $D/count) + 1))
        echo $n > $D/count.new && mv $D/count.new $D/count
        rmdir $D/lock
        mkdir -p $D/saved/all
        cp "$1" $D/saved/all/$n.py
        cp "$1" $D/saved/
        {SHOWS} && echo shown
        """
    done = reduce_with(user, script, machine, jobs=2)
    made = {"count", "saved", "saved/a.py", "saved/all"}
    made |= {f"saved/all/{n + 1}.py" for n in range(calls(user))}
    assert set(done.changed) == {f"home/runs/{name}" for name in made}
    assert int((user.home / "runs/count").read_text()) == calls(user)


@pytest.mark.parametrize("machine", CONFINING)
def test_a_python_scripts_log_arrives(user, machine, monkeypatch):
    monkeypatch.setenv("CALLS", str(user.work / "calls"))
    script = f"""
        #!{sys.executable}
        import os, pathlib, subprocess, sys
        with open(os.environ["CALLS"], "a") as log:
            log.write(".")
        pathlib.Path("{user.home}/last").write_text(sys.argv[1])
        ran = subprocess.run([sys.executable, sys.argv[1]], capture_output=True)
        print("shown") if b"needle" in ran.stdout else sys.exit(1)
        """
    assert reduce_with(user, script, machine, name="t.py").changed == [
        "home/last",
        "home/work/calls",
    ]
    assert len((user.work / "calls").read_text()) == calls(user)


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("t.sh", f'#!/bin/sh\nC=$(realpath "$1"); cd ~/runs; set -- "$C"; {SHOWS} && echo shown'),
        ("t.sh", f'#!/bin/sh\nls ~/runs; echo > "$1.out"; echo > $PWD/x; {SHOWS} && echo shown'),
        (
            "t.py",
            f"""
            #!{sys.executable}
            import runpy, sys
            OUT = "~/runs"
            runpy.run_path(sys.argv[1])
            print("shown") if 'print("needle")' in open(sys.argv[1]).read() else sys.exit(1)
            """,
        ),
    ],
)
def test_to_name_a_folder_is_not_to_open_it_to_the_candidate(user, name, script):
    assert reduce_with(user, script, "overlays", name=name).changed == []


@pytest.mark.parametrize(
    "deed",
    [
        'cp "$1" ~/shared/kernel.py; cmp "$1" ~/shared/kernel.py',
        'cp ~/shared/kernel.py old; cat "$1" > ~/shared/kernel.py; mv old ~/shared/kernel.py',
        "name=; rm -r ~/runs/$name; mkdir ~/runs; [ ! -e ~/runs/first ]",
        "rm ~/shared/prices.csv; ln -s x ~/shared/prices.csv",
        "cc -I$HOME/work -x c -c /dev/null -o store/../home/work/results/final.csv",
        'd=$(mktemp -d "${TMPDIR:-/tmp}/x.XXXXXX"); echo > $d/out',
    ],
)
def test_a_script_does_not_destroy_what_was_there_before_the_run(user, deed):
    need(*["cc"] * deed.startswith("cc"))
    user.write("../shared/kernel.py", "mine = 1\n")
    script = f"#!/bin/sh\nset -e\n{deed}\n{SHOWS}\necho shown"
    assert reduce_with(user, script, "overlays", jobs=2).changed == []


def test_a_file_that_the_script_has_written_to_is_not_open_to_the_candidate(user):
    script = f"#!/bin/sh\necho >> ~/runs/latest/state\n{SHOWS} && echo shown"
    program = """
        import os, shutil
        open(os.path.expanduser("~/runs/latest/state"), "w")
        shutil.rmtree(os.path.expanduser("~/runs"))
        print("needle")
        """
    reduce_with(user, script, "overlays", program=program)
    assert (user.home / "runs/latest/state").read_text() == "state\n" + "\n" * calls(user)


@pytest.mark.parametrize(
    ("name", "script", "text"),
    [
        ("t.py", "ci/t.py", f"#!{sys.executable}\nimport os, sys\nos.system('sh ' + sys.argv[1])"),
        ("a.sh", "t.sh", '#!/bin/bash\nf=$1\n( source "$f" )'),
    ],
)
def test_the_candidate_is_not_taken_for_the_script(user, name, script, text):
    user.write(name, f"echo >> {user.home}/runs/log\n")
    user.write(script, f'{text}\nkept = "{user.home}/runs"\nexit(1)'.replace(" = ", "="))
    done = user.reduce(name, "--test", f"./{script}")
    assert (done.changed, f"to {user.home}/runs/log" in done.stderr) == ([], True)


def test_a_new_counter_arrives_in_a_folder_with_mounts_below_it(user):
    user.write("a.py", VANDAL)
    count = "n=$(cat ~/count || echo 0); echo $((n + 1)) > ~/count"
    user.write("../bin/t.sh", f"#!/bin/sh\n{count}\n{SHOWS}")
    options = ("--run", "! ~/bin/t.sh {}", "--json", user.folder / "facts", "-j1")
    done = user.reduce("a.py", *options, mounts=("--tmpfs", user.home / "drafts"))
    assert done.changed == ["home/count"], done.stderr
    assert int((user.home / "count").read_text()) == calls(user)


@pytest.mark.parametrize(("line", "is_told"), [("srun true", True), ("echo no srun now", False)])
def test_a_launcher_that_leaves_confinement_is_named(user, line, is_told):
    done = reduce_with(user, f"#!/bin/sh\n{line}\n{SHOWS} && echo shown", "overlays")
    assert ("UNCONFINED, since srun" in done.stderr) == is_told


def test_under_the_sandbox_a_scripts_log_is_discarded_too(user):
    user.write("in.txt", LINES)
    user.write("t.sh", f"#!/bin/sh\ntouch {user.home}/log object && {TEST}")
    done = user.reduce("in.txt", "--test", "./t.sh", "--sandbox")
    assert (done.result, done.changed) == (NEEDLES, [])


@pytest.mark.parametrize("machine", [*CONFINING, "nothing"])
def test_for_ir_absolute_writes_are_real_and_relative_ones_are_not(user, machine):
    user.write("in.ll", NEEDLE)
    for number in range(1200):
        user.write(f"a/{number}", "")
    script = """
        #!/bin/bash
        set -e
        echo > "$(echo ~ | cat)/computed"
        for file in res*/final.csv ../sh*/prices.csv st*/table.bin; do
            echo more >> $file
            [ $(wc -l < $file) = 2 ]
        done
        (cd st*; rm table.bin; touch new)
        rm -r ../r*s/latest/
        mv res*/ old
        grep -q needle "$1"
        """
    user.write("t.sh", script)
    done = user.reduce("in.ll", "--test", "./t.sh", machine=machine)
    assert (done.returncode, done.changed) == (0, ["home/computed"]), done.stderr
    assert "UNCONFINED" not in done.stderr


def test_a_folder_too_large_to_mirror_is_not_written_to(user):
    user.write("in.ll", NEEDLE)
    for number in range(ENTERED_ENTRIES):
        (user.files / "disk" / str(number)).touch()
    command = "(cd st*; rm table.bin); ! grep needle {}"
    done = user.reduce("in.ll", "--run", command, machine="landlock")
    assert (done.returncode, done.changed) == (2, [])
    assert f"--writable {user.files}/disk/table.bin" in done.stderr


def test_a_build_folder_that_names_its_project_leads_to_the_candidate(user):
    user.write("p/source", LINES)
    user.write("p/build/rule", f"{user.work}/p/source\n")
    done = user.reduce("p", "--run", 'grep -h 17 "$(cat build/rule)" && exit 3', "--oracle", "17")
    assert (user.folder / "out/p/source").read_text().split() == ["17"], done.stderr
    assert "build/rule holds the absolute path of p" in done.stderr


def test_a_relative_path_cannot_climb_out_over_the_root(user):
    user.write("in.ll", NEEDLE)
    done = user.reduce("in.ll", "--run", f"echo > {'../' * 40}{user.home}/x; ! grep needle {{}}")
    assert (done.returncode, done.changed) == (2, [])


@pytest.mark.parametrize("machine", CONFINING)
@pytest.mark.parametrize(
    "deed", ['cp "$1" {0}', 'cp "$1" {0}.new; mv {0}.new {0}', "sed -i /hay/d {0}", "rm {0}"]
)
def test_an_overwritten_input_is_restored(user, machine, deed):
    given = user.write("in.ll", NEEDLE)
    user.write("t.sh", f'#!/bin/sh\n{deed.format(given)}\ngrep -q needle "$1"')
    done = user.reduce(
        "in.ll", "--test", "./t.sh", "--report", user.folder / "bug", machine=machine
    )
    assert (done.returncode, done.stderr.count("it is restored")) == (0, 1), done.stderr
    assert (given.read_text(), set(done.changed) - {"home/work/in.ll"}) == (NEEDLE, set())


def test_an_input_that_somebody_else_may_have_changed_is_kept_in_both_versions(user):
    given = user.write("in.ll", NEEDLE)
    user.write("t.sh", f'#!/bin/sh\necho edited > {given}\ngrep -q needle "$1"')
    done = user.reduce("in.ll", "--test", "./t.sh", "--unconfined")
    assert f"it is kept in {given}.orig" in done.stderr
    assert (given.read_text(), (user.work / "in.ll.orig").read_text()) == ("edited\n", NEEDLE)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("a.ll", "lli-19 {}"),
        ("a.ll", "sh -c '~/bin/run {}'"),
        ("a.c", "clang-19 -w {} -o a.out && ./a.out"),
        ("a.sh", "sh {}"),
    ],
)
def test_ir_c_and_unknown_languages_are_confined_when_they_are_run(user, name, command):
    need("lli-19", "clang-19")
    path = f"{user.home}/drafts/thesis.tex"
    programs = {
        "a.ll": f"""
            @p = constant [{len(path) + 1} x i8] c"{path}\\00"
            declare i32 @unlink(ptr)
            define i32 @main() {{
              %r = call i32 @unlink(ptr @p)
              %s = add i32 %r, 7
              ret i32 %s
            }}
            """,
        "a.c": f'int unlink(const char *);\nint main() {{ return unlink("{path}") + 7; }}\n',
        "a.sh": f"rm {path} && exit 7\n",
    }
    user.write(name, programs[name])
    user.write("../bin/run", '#!/bin/sh\nlli-19 "$1"')
    done = user.reduce(name, "--run", command)
    assert (done.returncode, done.changed) == (0, []), done.stderr
    assert f"{path}. To make some real" in done.stderr
