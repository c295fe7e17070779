from support import irreduce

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
