"""Real processes, real signals."""

import os
import random
import re
import resource
import signal

import psutil
import pytest

from svmrepro.errors import InputError
from svmrepro.harness.storage.run_folder import read_run
from tests.processes import assert_same_numbers, have_ended, held, hold_after, release, wait_until

LONG = ["solver=[probe,smo,upsvm]", "repeats=35"]
N_TRIALS = 210
_unbroken = []


@pytest.fixture
def unbroken(sweep, user_dir):
    """The long sweep without a fault, which is trained for the first test that asks."""
    if not _unbroken:
        _unbroken.append(sweep(*LONG, output="unbroken", config_dir=user_dir)[0])
    return _unbroken[0]


@pytest.fixture
def resume(sweep, user_dir, unbroken):
    """Finish the long sweep, check it against an unbroken one, and return how much was reused."""

    def finish():
        release(user_dir)
        run, printed = sweep(*LONG, config_dir=user_dir)
        assert_same_numbers(run, unbroken)
        reused = int(re.search(rf"Reused (\d+) of {N_TRIALS} trials", printed)[1])
        assert f"Trained {N_TRIALS - reused} trials" in printed
        return reused

    return finish


def test_kills_at_random_moments_lose_nothing_but_time(launch, user_dir, resume):
    rng = random.Random(0)
    for moment in (rng.randrange(20, 30), rng.randrange(45, 55)):
        # The probe's brake only keeps the sweep from ending if this process is slow to look.
        hold_after(user_dir, moment + 15)
        command = launch("-cd", user_dir, *LONG, "n_jobs=2")
        command.until(lambda moment=moment: (user_dir / "fits").stat().st_size > moment)
        workers = command.children()
        os.kill(command.pid, signal.SIGKILL)
        assert command.exit_code() == -signal.SIGKILL
        wait_until(lambda workers=workers: have_ended(workers), seconds=30)
    assert 0 < resume() < N_TRIALS


@pytest.mark.parametrize(
    ("send", "number", "n_jobs"),
    [(os.killpg, signal.SIGINT, 2), (os.kill, signal.SIGTERM, 2), (os.kill, signal.SIGTERM, 1)],
    ids=["ctrl-c", "sigterm", "sigterm without workers"],
)
def test_an_interrupted_run_says_so_and_resumes(launch, user_dir, resume, send, number, n_jobs):
    n_fits = random.Random(number + n_jobs).randrange(20, 60)
    hold_after(user_dir, n_fits)
    command = launch("-cd", user_dir, *LONG, f"n_jobs={n_jobs}")
    command.until(lambda: held(user_dir))
    workers = command.children()
    send(command.pid, number)
    assert command.exit_code() == 130
    wait_until(lambda: have_ended(workers), seconds=30)
    assert re.fullmatch(r"svmrepro: interrupted\. .*\n", command.printed)
    # Without workers, every trial before the one that waits is kept. One fit was the warm-up.
    assert resume() >= (3 * (n_fits - 1) if n_jobs == 1 else 1)


def test_a_busy_folder_is_refused_and_a_killed_run_frees_it(launch, sweep, user_dir):
    (user_dir / "freeze").touch()
    hold_after(user_dir, 0)
    command = launch("-cd", user_dir, "solver=probe", "n_jobs=2")
    workers = list(map(psutil.Process, command.until(lambda: held(user_dir, 2))))
    with pytest.raises(InputError, match="Another run is using"):
        sweep()
    os.kill(command.pid, signal.SIGKILL)
    command.exit_code()
    # Even though their fits keep the GIL.
    wait_until(lambda: have_ended(workers), seconds=30)
    assert len(sweep()[0].trials) == 18


def test_a_killed_workers_trials_are_tried_again(launch, unbroken, user_dir, tmp_path):
    hold_after(user_dir, random.Random(1).randrange(20, 60))
    command = launch("-cd", user_dir, *LONG, "n_jobs=2")
    os.kill(command.until(lambda: held(user_dir))[0], signal.SIGKILL)
    release(user_dir)
    assert command.exit_code() == 0, command.printed
    assert command.printed.count("A worker died") == 1
    assert_same_numbers(read_run(tmp_path / "run"), unbroken)


def test_a_trial_that_kills_every_worker_fails_alone(sweep, user_dir):
    (user_dir / "crash").touch()
    words = ["solver=[probe,upsvm]", "repeats=1"]
    run, printed = sweep(*words, "n_jobs=2", config_dir=user_dir)
    assert run.trials["status"].tolist() == ["ok", "failed", "ok", "ok"]
    assert "probe failed at C=1, repeat 0: Its worker died" in printed
    (user_dir / "crash").unlink()
    assert "Reused 3 of 4 trials" in sweep(*words, config_dir=user_dir)[1]


def test_a_full_disk_is_named_and_the_run_resumes(launch, user_dir, resume):
    hold_after(user_dir, 5)
    command = launch("-cd", user_dir, *LONG)
    command.until(lambda: held(user_dir))
    # From here on no file can grow past this size, which SQLite meets as it would a full disk.
    psutil.Process(command.pid).rlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
    release(user_dir)
    assert command.exit_code() == 2
    assert re.fullmatch(r"svmrepro: error: Cannot write .*trials\.sqlite.*\n", command.printed)
    assert 12 <= resume() < N_TRIALS
