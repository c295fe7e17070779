"""The search, on lines of text, with a predicate that needs some of them."""

import random
import time

import pytest
from support import script

import irreduce
from irreduce.core.program import Pass
from irreduce.engine.search import Search
from irreduce.source.passes import text


def lines_file(tmp_path, count):
    (tmp_path / "a.txt").write_text("".join(f"w{i}\n" for i in range(count)))
    return "a.txt"


def needing(words):
    return lambda path: set(words) <= set(path.read_text().split())


@pytest.mark.parametrize(("needed", "most_calls"), [(1, 20), (5, 75), (20, 240)])
def test_calls_stay_near_the_information_bound(needed, most_calls, tmp_path):
    words = [f"w{i}" for i in sorted(random.Random(needed).sample(range(1000), needed))]
    result = irreduce.reduce(lines_file(tmp_path, 1000), test=needing(words))
    assert result.text.split() == words
    assert result.oracle_calls <= most_calls


def test_no_content_is_tested_twice_except_to_confirm_it(tmp_path):
    seen, fails = [], needing(["w3", "w40", "w41"])
    irreduce.reduce(lines_file(tmp_path, 64), test=lambda p: seen.append(p.read_text()) or fails(p))
    assert len(seen) - len(set(seen)) <= 4


def test_the_last_sweep_retries_what_was_rejected_earlier(tmp_path):
    def each_needs_the_next(path):
        kept = [int(word[1:]) for word in path.read_text().split()]
        return bool(kept) and kept == list(range(kept[0], 10))

    result = irreduce.reduce(lines_file(tmp_path, 10), test=each_needs_the_next)
    assert (result.text, result.minimal) == ("w9\n", True)


@pytest.mark.parametrize("jobs", [2, 7])
def test_the_result_does_not_depend_on_which_worker_ends_first(jobs, tmp_path):
    def run(seed):
        chance = random.Random(seed)

        def any_three(path):
            time.sleep(chance.random() / 500)
            return len(path.read_text().split()) >= 3

        result = irreduce.reduce(lines_file(tmp_path, 50), test=any_three, jobs=jobs)
        return result.text, result.oracle_calls

    assert run(1) == run(2)
    assert len(run(3)[0].split()) == 3


def test_a_time_limit_leaves_a_failing_result_that_is_not_called_minimal(tmp_path):
    result = irreduce.reduce(lines_file(tmp_path, 100), test=needing(["w7"]), time_limit=1e-9)
    assert "w7" in result.text.split()
    assert not result.minimal


def test_winners_that_do_not_hold_together_are_merged_as_far_as_they_do(tmp_path):
    def one_of_each_ten(path):
        return {int(word[1:]) // 10 for word in path.read_text().split()} == set(range(4))

    result = irreduce.reduce(lines_file(tmp_path, 40), test=one_of_each_ten, jobs=16)
    assert (len(result.text.split()), result.minimal) == (4, True)


def test_a_time_limit_stops_a_pass_that_would_compute_for_ever(tmp_path, monkeypatch):
    def endless(program, hints):
        while True:
            pass

    monkeypatch.setattr(text, "PASSES", [Pass("endless", endless)])
    result = irreduce.reduce(lines_file(tmp_path, 3), test=needing(["w1"]), time_limit=0.7)
    assert (result.text, result.minimal) == ("w0\nw1\nw2\n", False)


def test_building_ahead_changes_neither_the_calls_nor_the_result(tmp_path, monkeypatch):
    test = script(tmp_path / "test.sh", 'sleep 0.01; grep -q w3 "$1" && grep -q w8 "$1"')
    forecast, verdicts = Search.forecast, []

    def reduced():
        result = irreduce.reduce(lines_file(tmp_path, 12), test=str(test), jobs=1)
        return result.text, result.oracle_calls

    monkeypatch.setattr(Search, "forecast", lambda *a: verdicts.append(a[1]) or forecast(*a))
    ahead = reduced()
    monkeypatch.setattr(Search, "forecast", lambda *a: None)
    assert ahead == reduced()
    assert {bool(verdict) for verdict in verdicts} == {False, True}
