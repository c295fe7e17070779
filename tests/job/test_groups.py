import json
import time

from support import irreduce

from irreduce.core.options import Options
from irreduce.job.batch import Batch
from irreduce.report.progress import Display

SELF_USE = "define void @{}() {{\n{}  %a = add i8 %a, 1\n  ret void\n}}\n".format


def test_many_inputs_are_grouped_and_the_smallest_of_each_is_reduced(tmp_path):
    for name, text in {
        "long.ll": SELF_USE("long", "  fence acquire\n" * 9),
        "short.ll": SELF_USE("short", "  fence acquire\n"),
        "other.ll": "define void @f() {\na:\n  br label %a\n}\n",
        "valid.ll": "declare void @f()\n",
        "empty.ll": "",
    }.items():
        (tmp_path / name).write_text(text)

    done = irreduce(*sorted(path.name for path in tmp_path.iterdir()), "-o", "out")

    assert done.returncode == 0
    assert sorted(p.name for p in (tmp_path / "out").iterdir()) == [
        "1-short.reduced.ll",
        "2-other.reduced.ll",
    ]
    rows = done.stdout.splitlines()
    assert rows[1].split()[:3] == ["1", "2", "short.ll"]
    assert [row.split(":")[0] for row in rows[3:]] == ["Skipped empty.ll", "Skipped valid.ll"]


def test_a_group_whose_input_now_fails_in_another_way_is_skipped(tmp_path, tmp_path_factory):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text(f"{name}\n")
    log = tmp_path_factory.mktemp("outside") / "log"
    said = f"$(test $(wc -l < {log}) -gt 2 && echo later || echo first)"
    command = f"test -s {{}} || exit 0; echo >> {log}; echo error: {said}; false"
    done = irreduce("a.txt", "b.txt", "--run", command, "-o", "out")
    assert "Skipped a.txt: it failed in another way" in done.stdout
    assert (done.returncode, (tmp_path / "out").exists()) == (1, False)


def test_each_result_counts_its_own_calls(tmp_path, tmp_path_factory):
    (tmp_path / "a.txt").write_text("error: one\nidle\nerror: two\n")
    log = tmp_path_factory.mktemp("outside") / "log"
    command = f"echo >> {log}; ! grep error {{}}"
    irreduce("a.txt", "--all", "--run", command, "-j1", "--json", "facts.json")
    calls = [facts["oracle_calls"] for facts in json.loads((tmp_path / "facts.json").read_text())]
    assert (len(calls), sum(calls)) == (2, len(log.read_text()))


def test_the_time_limit_is_one_budget(tmp_path, monkeypatch):
    (tmp_path / "a.ll").write_text(SELF_USE("f", "  fence acquire\n"))
    (tmp_path / "b.ll").write_text("define void @f() {\na:\n  fence acquire\n  br label %a\n}\n")
    now, late = time.monotonic, [0]
    monkeypatch.setattr(time, "monotonic", lambda: now() + late[0])

    class Slow(Display):
        def say(self, text):
            late[0] += 2000 * text.startswith("Group 2")

    options = Options(output=tmp_path / "out", time_limit=1000)
    Batch(options, Slow(), tmp_path / "facts.json", None).reduce(["a.ll", "b.ll"], False)
    results = json.loads((tmp_path / "facts.json").read_text())
    assert [facts["minimal"] for facts in results] == [True, False]
