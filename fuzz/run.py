"""Looks for crashes, hangs and super-linear costs in irreduce's readers.

    python fuzz/run.py [READER...] [--examples N] [--seed N]

Crashes come from mutated seeds, and costs from repeating a piece of one. Each finding is printed
once, small, and with the line that raised or was slow. Keep it in tests/fuzz_findings/.
"""

import argparse
import gc
import re
import sys
import time
import traceback
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from readers import READERS, HangError, run

TOKEN = re.compile(rb"\w+|\s+|.", re.DOTALL)
SPICE = [
    *b"( ) [ ] { } < > \" ' \\ , : ; = % @ ! # / . - 0 null [] {} true".split(),
    *(b"\n", b"\r", b"\t", b" ", b"\0", b"\xff", b"\x1b[", b"9" * 5000, "²\u2028é".encode()),
]
HANG_SECONDS = 2.0
PUMPED_BYTES = 30_000
# A pumped input is suspect if it takes this long, and guilty if four times the input then takes
# ten times as long.
SUSPECT_SECONDS, GROWTH, SLOWDOWN = 0.04, 4, 10


@st.composite
def mutants(draw, seeds):
    tokens = list(draw(st.sampled_from(seeds)))
    dice = draw(st.randoms(use_true_random=True))
    for _ in range(draw(st.integers(1, 6))):
        at, other = dice.randrange(len(tokens) + 1), dice.choice(seeds)
        start = dice.randrange(len(other))
        pieces = [], [dice.choice(SPICE)], other[start : start + dice.choice((1, 3, 20))]
        tokens[at : at + dice.choice((0, 1, 1, 1, 3, 20, 200))] = dice.choice(pieces)
    return b"".join(tokens)


@st.composite
def pumps(draw, seeds):
    """A prefix, a piece to repeat, and a suffix."""
    tokens, dice = draw(st.sampled_from(seeds)), draw(st.randoms(use_true_random=True))
    at = dice.randrange(len(tokens))
    end = at + dice.choice((1, 1, 2, 3, 5, 12, 40))
    piece = dice.choice([b"".join(tokens[at:end])] * 3 + [dice.choice(SPICE)])
    return b"".join(tokens[:at]), piece, dice.choice((b"", b"".join(tokens[end:])))


def place(error):
    frames = [f for f in traceback.extract_tb(error.__traceback__) if "/irreduce/" in f.filename]
    frame = (frames or traceback.extract_tb(error.__traceback__))[-1]
    if isinstance(error, RecursionError):
        frame = max(frames, key=frames.count)
    return f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {frame.line}"


def fault(name, data, seconds=HANG_SECONDS):
    gc.disable()  # A collection would pass for a cost of the reader.
    try:
        run(name, data, seconds)
    except Exception as error:
        return place(error)
    finally:
        gc.enable()
    return None


def seconds_for(name, data):
    start = time.process_time()
    fault(name, data)
    return time.process_time() - start


def shrunk(data, is_guilty, tries=400):
    """Hypothesis would shrink the mutations, which leaves all of the seed."""
    for pattern in (rb".*\n|.+", TOKEN):
        parts = re.findall(pattern, data)
        size = len(parts)
        while size:
            for at in reversed(range(0, len(parts), size)):
                fewer = parts[:at] + parts[at + size :]
                if (tries := tries - 1) > 0 and is_guilty(b"".join(fewer)):
                    parts = fewer
            size //= 2
        data = b"".join(parts)
    return data


def fuzz(name, examples, number):
    seeds, found = [TOKEN.findall(data) for data in READERS[name].seeds()], set()
    fault(name, b"".join(seeds[0]), 60)  # Imports are no part of a reader's cost.

    def is_new(where):
        return where and where not in found and not found.add(where)

    def crashes(data):
        if is_new(where := fault(name, data)):
            tries = 5 if HangError.__name__ in where else 1000
            small = shrunk(data, lambda less: fault(name, less) == where, tries)
            print(f"{name}: {where}\n    {small!r:.1000}", flush=True)

    def costs(pump):
        prefix, piece, suffix = pump
        count = PUMPED_BYTES // len(piece)
        start = time.process_time()
        where = fault(name, prefix + piece * count + suffix, 10 * SUSPECT_SECONDS)
        spent = time.process_time() - start
        if where and HangError.__name__ not in where:
            crashes(prefix + piece * count + suffix)
        elif spent > SUSPECT_SECONDS and where not in found:
            small = seconds_for(name, prefix + piece * (count // GROWTH) + suffix)
            limit = SLOWDOWN * small + SUSPECT_SECONDS / 2
            if is_new(where := fault(name, prefix + piece * count + suffix, min(limit, 5))):
                shown = f"{prefix[-60:]!r} + {piece!r:.200} * {count} + {suffix[:20]!r}"
                print(f"{name}: {where}\n    {shown}", flush=True)

    for check, strategy, share in ((crashes, mutants, 1), (costs, pumps, 4)):
        configure = settings(
            max_examples=max(examples // share, 1),
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        seed(number)(configure(given(strategy(seeds))(check)))()
    print(f"{name}: {len(found)} findings", flush=True)
    return len(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="READER", help=", ".join(READERS))
    parser.add_argument("--examples", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.names) - set(READERS):
        parser.error(f"no such reader: {', '.join(sorted(unknown))}")
    findings = [fuzz(name, options.examples, options.seed) for name in options.names or READERS]
    sys.exit(any(findings))


if __name__ == "__main__":
    main()
