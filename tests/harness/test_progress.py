import io
from types import SimpleNamespace

from rich.console import Console

from svmrepro.harness import progress

SETTING = SimpleNamespace(solver="smo", params={"C": 1.0, "sigma2": None, "param_p": "a"})
TRIAL = SimpleNamespace(setting=SETTING, repeat=0)


def test_a_log_gets_a_line_of_progress_each_minute(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, perf_counter=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    log = io.StringIO()
    with progress.monitor(
        Console(file=log, force_terminal=False), "data", [TRIAL] * 7, dict
    ) as watcher:
        for _ in range(7):
            clock.now += 25
            watcher.finished(TRIAL, None)
    assert [line.partition(" after")[0] for line in log.getvalue().splitlines()] == [
        "data: 3 of 7 trials done",
        "data: 6 of 7 trials done",
        "data: Trained 7 trials in 175.0 s",
    ]


def test_a_users_text_cannot_steer_the_terminal():
    log = io.StringIO()
    with progress.monitor(
        Console(file=log, force_terminal=False), "data", [TRIAL], dict
    ) as watcher:
        watcher.finished(TRIAL, "[bold]a\u202eb\x1b[2J")
    line = log.getvalue().splitlines()[0]
    assert line.startswith("smo failed at C=1, param_p=a, repeat 0: [bold]a")
    assert line.isprintable()
