"""Flaky tests, whose dice are seeded by the call, so that each case always runs alike."""

import random
from dataclasses import dataclass
from pathlib import Path

import pytest
from processes import LINES, NEEDLES

import irreduce
from irreduce.core.events import Note
from irreduce.core.options import Options
from irreduce.core.oracle import Oracle, Outcome, Recipe, Session
from irreduce.job import inputs
from irreduce.job.job import Job
from irreduce.oracles import command_task as command

SEEDS = range(12)


@dataclass(frozen=True)
class Dice(Oracle, Session):
    seed: int
    shows: float
    """How often a program with the bug fails."""
    errs: float
    """How often another one does."""

    def start(self, containment):
        return self

    def recipe(self, candidate):
        return Recipe(None)

    def run(self, call):
        has_bug = {b"17", b"50"} <= set(call.candidate.files["in.txt"].split())
        roll = random.Random(f"{self.seed} {call.key}").random()
        return Outcome("", int(roll >= (self.shows if has_bug else self.errs)), 0.01)

    def close(self):
        pass


@pytest.fixture
def reduce(monkeypatch):
    Path("in.txt").write_text(LINES)

    def reduce(dice, jobs=1, run=None):
        monkeypatch.setattr(command, "_oracle", lambda *arguments: dice)
        events = []
        options = Options(test=None if run else "dice", run=run, jobs=jobs)
        with Job(inputs.read("in.txt"), options, events.append) as job:
            reduction = job.reduce(job.failures()[0], None)
        notes = [event.text for event in events if isinstance(event, Note)]
        return reduction, reduction.files["in.txt"].decode(), " ".join(notes)

    return reduce


def test_a_steady_failure_is_not_repeated(reduce):
    reduction, text, notes = reduce(Dice(0, shows=1, errs=0))
    assert (text, notes, reduction.rate) == (NEEDLES, "", None)
    assert reduction.calls <= 45


@pytest.mark.parametrize("jobs", [1, 8])
def test_a_failure_in_3_runs_of_10_ends_small_and_true(reduce, jobs):
    rates = []
    for seed in SEEDS:
        reduction, text, notes = reduce(Dice(seed, shows=0.3, errs=0), jobs)
        assert {"17", "50"} <= set(text.split())
        assert len(text.split()) <= 3
        assert "flaky" in notes
        rates.append(reduction.rate)
    assert 0.2 < sum(rates) / len(rates) < 0.4


@pytest.mark.parametrize("jobs", [1, 8])
def test_a_test_that_errs_once_in_50_ends_small_and_true(reduce, jobs):
    results = [reduce(Dice(seed, shows=1, errs=0.02), jobs) for seed in SEEDS]
    assert {text for _, text, _ in results} == {NEEDLES}
    assert any("confirming each step" in notes for _, _, notes in results)


def test_an_input_that_never_fails_is_refused_in_the_end(reduce):
    with pytest.raises(irreduce.NotReproducedError):
        reduce(Dice(0, shows=0, errs=0))


@dataclass(frozen=True)
class Slow(Dice):
    """A program without the line 3 takes this long, and None is for ever."""

    seconds: float | None = None

    def run(self, call):
        outcome = super().run(call)
        if b"3" in call.candidate.files["in.txt"].split():
            return outcome
        if self.seconds is None or self.seconds > call.timeout:
            return Outcome("", None, call.timeout)
        return Outcome("", outcome.status or 1, self.seconds)


def test_slow_calls_that_end_by_themselves_are_no_hangs(reduce):
    quick, slow = (reduce(Slow(0, 1, 0, seconds)) for seconds in (0.01, 2.05))
    assert (slow[0].calls, slow[1], slow[2]) == (quick[0].calls, quick[1], "")
    assert slow[0].is_minimal


def test_a_result_is_not_minimal_on_the_strength_of_a_call_that_was_cut_off(reduce):
    reduction, text, _ = reduce(Slow(0, 1, 0))
    assert text.split() == ["3", "17", "50"]
    assert not reduction.is_minimal
    assert "cut off" in reduction.ending.value


@dataclass(frozen=True)
class Overlooking(Dice):
    """A warm server that misses the complaint which line 18 draws once line 60 has gone."""

    warm = True

    def run(self, call):
        lines = set(call.candidate.files["in.txt"].split())
        said = ["error: the bug"] * (b"17" in lines)
        said += ["error: another"] * (call.cold and b"18" in lines and b"60" not in lines)
        return Outcome("\n".join(said), int(bool(said)), 0.01)


def test_a_complaint_that_only_cold_runs_show_on_the_way_costs_no_restart(reduce):
    reduction, text, notes = reduce(Overlooking(0, 1, 0), run="dice {}")
    assert (text.split(), reduction.is_minimal, notes) == (["17"], True, "")
