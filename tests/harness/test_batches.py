from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from svmrepro.harness.backends.batches import MAX_DEATHS, TrialQueue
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

    def run(batch):
        results = {}
        for trial in list(batch)[: random.randint(1, len(batch))]:
            if trial in deadly or trial in accidents:
                deaths[trial] += 1
                if trial in accidents:
                    accidents.remove(trial)
                return results | {trial: None}
            results[trial] = Outcome(status="ok", n_iter=trial)
        return results

    queue, running, ended = TrialQueue(range(n_trials), [].append), [], []
    while queue:
        while queue.waiting and len(running) < n_workers:
            running.append(queue.next_batch(n_workers))
        batch = running.pop(random.randrange(len(running))) if running else queue.next_suspect()
        ended += queue.record(batch, run(batch))
    assert sorted(trial for trial, _ in ended) == list(range(n_trials))
    for trial, outcome in ended:
        assert outcome.status == "failed" if trial in deadly else outcome.n_iter == trial
        assert deaths[trial] == MAX_DEATHS or trial not in deadly
