"""Data whose splits would not fit in memory are refused before anything large is allocated."""

import tracemalloc

import pytest

from svmrepro.config import sweep_jobs
from svmrepro.datasets import bayes_accuracy, load_dataset
from svmrepro.errors import TooLargeError
from svmrepro.runtime import memory

WORDS = "a,b,y\n" + "".join(f"u{row % 90},v{row % 80},{row % 2}\n" for row in range(400))


def section(*words):
    return sweep_jobs(list(words))[0].config.dataset


@pytest.fixture(autouse=True)
def _little_memory(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 2**28)


@pytest.mark.parametrize("key", ["n_train", "n_test"])
@pytest.mark.parametrize("name", ["circles", "gaussians"])
def test_too_many_generated_samples_are_refused_by_their_key(name, key):
    with pytest.raises(TooLargeError, match=f"400,000,000 .* Lower dataset.{key}"):
        load_dataset(section(f"dataset={name}", f"dataset.{key}=400000000"))


def test_too_many_dimensions_are_refused():
    mixture = [{"mean": [0] * 5000, "covariance": 1}]
    with pytest.raises(TooLargeError, match="covariances of 5,000 features"):
        load_dataset(section("dataset=gaussians") | {"positive": mixture, "negative": mixture})


def test_a_report_does_not_need_the_memory_that_its_run_did():
    assert bayes_accuracy(section("dataset.n_train=400000000")) == 100


def test_every_worker_needs_room_for_a_split():
    dataset = load_dataset(section("dataset.n_train=1000000"))
    with pytest.raises(TooLargeError, match=r"in each of 8 workers .* Lower n_jobs"):
        dataset.require_memory(processes=8)


def test_the_one_hot_columns_of_a_test_file_count(load):
    load(WORDS, WORDS)
    with pytest.raises(TooLargeError, match="80,400 rows of 170 features"):
        load(WORDS, WORDS + "u1,v1,1\n" * 79_600)


@pytest.mark.parametrize("kind", ["circles", "gaussians", "digits", "words", "libsvm"])
def test_the_estimate_covers_the_peak_of_two_repeats_and_is_not_far_above(kind, load, monkeypatch):
    pairs = " ".join(f"{index}:1.5" for index in range(1, 60))
    dataset = {
        "digits": lambda: load_dataset(section("dataset=digits")),
        "words": lambda: load(WORDS + WORDS[6:] * 9),
        "libsvm": lambda: load(f"1 {pairs}\n2 {pairs}\n" * 1000, scale="standard", folds=10),
    }.get(kind, lambda: load_dataset(section(f"dataset={kind}", "dataset.n_train=100000")))()
    asked = []
    monkeypatch.setattr(memory, "require_memory", lambda floats, *_: asked.append(8 * floats))
    dataset.require_memory()
    dataset.split(0, 0)
    tracemalloc.start()
    try:
        _splits = [dataset.split(0, repeat) for repeat in range(2)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak <= asked[0] <= 2 * peak
