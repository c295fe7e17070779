"""The search on made-up programs, under verdicts that need not be monotone."""

import random
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from irreduce.core.candidate import Candidate
from irreduce.core.failure import Failure
from irreduce.core.program import Edit, Origin, Pass, Program, Stage
from irreduce.engine.search import Search
from irreduce.engine.version import Version

FAILURE = Failure("test", "", "", ())
TASK = SimpleNamespace(oracle=SimpleNamespace(quick=False), screen=lambda program: True)


def chance(*facts):
    return random.Random(repr(facts)).random()


@dataclass(frozen=True)
class Lower(Edit):
    to: int


@dataclass(frozen=True)
class Digits(Program):
    digits: tuple
    unbuildable: float

    @property
    def candidate(self):
        return Candidate({"a": b"x" * sum(self.digits)}, "a")

    @property
    def sort_key(self):
        return sum(self.digits), self.digits

    def apply(self, edits):
        lowered = {edit.target: edit.to for edit in edits}
        digits = tuple(lowered.get(i, digit) for i, digit in enumerate(self.digits))
        return None if chance(digits) < self.unbuildable else Digits(digits, self.unbuildable)

    def origin(self):
        return Origin()


def problem(seed):
    """Some digits are needed, and one of each of some pairs; and some verdicts are arbitrary."""
    dice = random.Random(seed)
    count, noise = dice.choice([3, 8, 20]), dice.choice([0, 0.1, 0.5])
    pairs = [dice.choices(range(count), k=2) for _ in range(dice.randrange(count))]

    def fails(program):
        if (luck := chance(seed, program.digits)) < noise:
            return luck < noise / 2
        return all(program.digits[a] or program.digits[b] for a, b in pairs)

    def a_pass(name):
        places, values = (
            dice.sample(range(count), k=2 * count // 3),
            dice.choice([[0], [0, 1], [2]]),
        )

        def edits(program, hints):
            return [Lower(i, to) for i in places for to in values if program.digits[i] > to]

        return Pass(name, edits, dice.choice(list(Stage)), dice.random() < 0.7, dice.random() < 0.2)

    return Digits((3,) * count, dice.choice([0, 0.3])), [a_pass(name) for name in "pqr"], fails


def searched(start, passes, fails, slots, forecasts=False):
    tried = []

    def is_rejected(program):
        return program in tried and not fails(program)

    search = Search(Version(start, FAILURE.hints, TASK, None), passes, slots, is_rejected)
    while search.next() or search.out:
        while search.next():
            pass
        for verdict in (None, FAILURE) if forecasts else ():
            search.forecast(verdict)
        tried.append(search.out[0].version.program)
        search.learn(FAILURE if fails(tried[-1]) else None)
    return search.base.program, tried


@pytest.mark.parametrize("slots", [1, 2, 5, 16])
def test_it_ends_at_a_program_that_was_accepted_and_that_no_single_edit_improves(slots):
    for seed in range(40):
        start, passes, fails = problem(seed)
        result, tried = searched(start, passes, fails, slots)
        assert result is start or (result in tried and fails(result)), seed
        edited = (result.apply([edit]) for row in passes for edit in row.edits(result, None))
        assert not any(map(fails, filter(None, edited))), seed


def test_forecasts_change_no_trial():
    for seed in range(40):
        assert searched(*problem(seed), 1) == searched(*problem(seed), 1, forecasts=True), seed
