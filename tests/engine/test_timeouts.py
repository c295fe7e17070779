from irreduce.engine.timeouts import REMEMBERED_RUNS, Timeouts


def test_the_limit_follows_the_latest_interesting_runs():
    timeouts = Timeouts(None, first_run=60)
    assert timeouts.limit(cold=False) == 482
    for _ in range(REMEMBERED_RUNS):
        timeouts.accepted(1)
    assert timeouts.limit(cold=False) == 10
    timeouts.accepted(5)
    assert timeouts.limit(cold=False) == 42


def test_a_cold_run_gets_at_least_the_first_runs_limit():
    timeouts = Timeouts(None, first_run=60)
    for _ in range(REMEMBERED_RUNS):
        timeouts.accepted(1)
    assert timeouts.limit(cold=True) == 482


def test_a_given_limit_never_moves():
    timeouts = Timeouts(3, first_run=1)
    timeouts.accepted(2.9)
    assert timeouts.limit(cold=False) == timeouts.limit(cold=True) == 3


def test_the_limit_tightens_once_hangs_are_common_except_for_confirming():
    timeouts = Timeouts(None, 0.1)
    generous = timeouts.limit(cold=False)
    for _ in range(3):
        timeouts.timed_out()
    assert timeouts.limit(cold=False) < generous / 3
    assert timeouts.limit(cold=True) == generous
