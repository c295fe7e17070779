"""The scheduler by itself: no program, no oracle, only a list of edits and verdicts."""

from collections import deque
from dataclasses import dataclass, field

import pytest

from irreduce.core.program import Edit, Pass, Stage
from irreduce.engine.chunks import Chunk
from irreduce.engine.scheduler import Scheduler
from irreduce.engine.search import detached


@dataclass
class Letters:
    """Each pass has an edit for each of its letters that is left."""

    left: dict[str, str]
    saves: dict[str, int] = field(default_factory=dict)
    size: int = 1

    @property
    def stamp(self):
        return tuple(self.left.values())

    def listing(self, source, is_starting):
        edits = (Edit(letter, saves=self.saves.get(letter, 1)) for letter in self.left[source.name])
        return {edit: edit for edit in edits}

    def remove(self, chunk):
        name = chunk.source.name
        self.left[name] = "".join(c for c in self.left[name] if c not in spelled(chunk))


def spelled(chunk):
    return "".join(edit.target for edit in chunk.edits)


def scheduler_of(menu):
    return Scheduler([Pass(name, None) for name in menu.left])


def tried(menu, needed, slots=1):
    scheduler, out, seen = scheduler_of(menu), deque(), []
    while True:
        while len(out) < slots and (chunk := scheduler.take(menu, slots - len(out))):
            out.append((chunk, menu.stamp))
            seen.append(spelled(chunk))
        if not out:
            return seen
        chunk, stamp = out.popleft()
        if set(needed) & set(spelled(chunk)):
            scheduler.rejected(chunk, stamp)
        else:
            scheduler.accepted(chunk, gain=sum(edit.saves for edit in chunk.edits))
            scheduler.done(chunk)
            menu.remove(chunk)


def test_a_culprit_is_inferred_and_then_swept_once():
    assert tried(Letters({"p": "abcd"}), needed="d") == ["abcd", "ab", "c", "d"]


def test_chunks_are_split_by_what_they_save():
    assert tried(Letters({"p": "abcde"}, {"e": 1000}), needed="e") == ["abcde", "abcd", "e"]


@pytest.mark.parametrize("ways", range(1, 6))
def test_no_part_is_empty_however_uneven_the_weights(ways):
    edits = tuple(Edit(i, saves=saves) for i, saves in enumerate([9000, 0, 0, 9000, 1]))
    parts = Chunk(Pass("p", None), edits).parts(ways)
    assert len(parts) == ways and all(part.edits for part in parts)
    assert sum((part.edits for part in parts), ()) == edits


def test_spare_slots_take_the_parts_of_a_chunk_and_then_the_next_pass():
    assert tried(Letters({"p": "abc", "q": "x"}), "b", slots=5)[:5] == ["abc", "a", "b", "c", "x"]


def test_the_later_passes_of_a_large_program_wait_for_a_coarse_chunk():
    menu = Letters({"p": "ab", "q": "x"}, size=1 << 20)
    scheduler = scheduler_of(menu)
    taken = [scheduler.take(menu, free) for free in (4, 3, 2, 1)]
    assert [chunk and spelled(chunk) for chunk in taken] == ["ab", "a", "b", None]


def test_the_pass_that_gained_most_for_each_call_comes_round_first():
    menu = Letters({"p": "a", "q": "b", "r": "c"})
    scheduler = Scheduler([Pass("p", None), Pass("q", None), Pass("r", None, Stage.FINE)])
    for gain in (0.1, 0.5, 0.9):
        scheduler.accepted(chunk := scheduler.take(menu, 1), gain)
        scheduler.done(chunk)
        menu.remove(chunk)
    menu.left |= {"p": "x", "q": "y"}
    assert spelled(scheduler.take(menu, 1)) == "y"


def test_a_detached_copy_leaves_its_scheduler_as_it_was():
    menu = Letters({"p": "abcd"})
    scheduler = scheduler_of(menu)
    whole, twin = scheduler.take(menu, 1), detached(scheduler)
    twin.rejected(whole, menu.stamp)
    assert spelled(twin.take(menu, 1)) == "ab"
    scheduler.rejected(whole, menu.stamp)
    assert spelled(scheduler.take(menu, 1)) == "ab"


@pytest.mark.parametrize("slots", [1, 2, 16])
def test_only_the_needed_edits_are_left(slots):
    menu = Letters({"p": "abcdefghijklm", "q": "nopqrstuvwxyz"})
    tried(menu, needed="clmnz", slots=slots)
    assert menu.left == {"p": "clm", "q": "nz"}


def test_a_pass_that_a_rejected_merge_had_emptied_is_not_skipped():
    menu = Letters({"p": "ab", "q": "cd", "r": "wxyz"})
    scheduler = scheduler_of(menu)
    merged = scheduler.take(menu, 1)
    scheduler.accepted(merged, gain=1)
    on_the_merge = Letters({"p": "", "q": "", "r": "wxyz"})
    guesses = [scheduler.take(on_the_merge, slots) for slots in (3, 2)]
    assert list(map(spelled, guesses)) == ["wxyz", "wx"]
    scheduler.rewind(merged.source)
    for chunk in guesses:
        scheduler.void(chunk)
    assert spelled(scheduler.take(menu, 1)) == "cd"
