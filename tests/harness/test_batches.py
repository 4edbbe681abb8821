from collections import Counter
from concurrent.futures import Future

from hypothesis import given, settings
from hypothesis import strategies as st

from svmrepro.harness.backends.scheduler import Pool, dispatch
from svmrepro.harness.measure.outcome import Outcome


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    n_trials=st.integers(1, 80),
    n_workers=st.integers(1, 4),
    deadly=st.sets(st.integers(0, 80), max_size=4),
    random=st.randoms(use_true_random=False),
)
def test_each_trial_ends_once_and_only_the_deadly_ones_fail(n_trials, n_workers, deadly, random):
    deaths = Counter()
    # Fewer chance deaths than a trial has tries.
    accidents = [random.randrange(n_trials) for _ in range(2)]

    def submit(batch):
        future, reached = Future(), batch[: random.randint(1, len(batch))]
        if killers := [trial for trial in reached if trial in deadly]:
            deaths[killers[0]] += 1
            future.set_exception(ChildProcessError())
        elif unlucky := [trial for trial in reached if trial in accidents]:
            accidents.remove(unlucky[0])
            future.set_exception(ChildProcessError())
        else:
            future.set_result([Outcome(status="ok", n_iter=trial) for trial in reached])
        return future

    pool = Pool(lambda: n_workers, submit, ChildProcessError, max_deaths=3)
    ended = [pair for batch in dispatch(pool, range(n_trials), [].append) for pair in batch]
    assert sorted(trial for trial, _ in ended) == list(range(n_trials))
    for trial, outcome in ended:
        assert outcome.status == "failed" if trial in deadly else outcome.n_iter == trial
    assert max(deaths.values(), default=0) <= 4
