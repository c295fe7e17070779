from irreduce.engine.timeouts import REMEMBERED_RUNS, Timeouts


def test_the_limit_follows_the_latest_passing_runs():
    timeouts = Timeouts(None, first_run=60)
    assert timeouts.limit(cold=False) == 482
    for _ in range(REMEMBERED_RUNS):
        timeouts.passed(1)
    assert timeouts.limit(cold=False) == 10
    timeouts.passed(5)
    assert timeouts.limit(cold=False) == 42


def test_a_cold_run_gets_at_least_the_first_runs_limit():
    timeouts = Timeouts(None, first_run=60)
    for _ in range(REMEMBERED_RUNS):
        timeouts.passed(1)
    assert timeouts.limit(cold=True) == 482


def test_a_given_limit_never_moves():
    timeouts = Timeouts(3, first_run=1)
    timeouts.passed(2.9)
    assert timeouts.limit(cold=False) == timeouts.limit(cold=True) == 3
