"""Training a kernel model

Each class meets its namesake in `sklearn.svm`, and `SVM` meets `SVC`. `SVM` has γ = 1/8 on the
Gaussians and γ = 0.05 on a9a. Spambase is standardised. So are the sets at C = 100 and 1,000, which
are cut to 2,000 rows, and Fashion-MNIST, which has C = 10 and γ = 1/784. `NuSVC` has ν = 0.4 on
a9a. The sets named by their shape or their classes are generated.
"""

import gzip
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris, make_blobs, make_classification, make_friedman1
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from experiments.bench.inputs import (
    PEER,
    Data,
    Inputs,
    fitting,
    gaussians,
    has_intelex,
    intelex,
    many_classes,
    namesakes,
    same_labels,
    same_values,
    within,
)
from experiments.bench.race import INTELEX, Group, Match, MissingInputError, Race, Task, require
from experiments.common import EXAMPLE_2_KERNEL, example_1, example_2
from svmrepro import SVC, SVM

REGRESSORS = ("SVR", "NuSVR")
NAMESAKES = {name: Group(name, 3) for name in ("SVC", "NuSVC", *REGRESSORS, "OneClassSVM")}
LARGE_SETS = Group("SVM, large sets on two threads")
_SVM, _LARGE_C = Group("SVM", 5), Group("SVC at a large C", 4.5)
_CLASSES, _SPECIAL = Group("Many classes"), Group("Other settings")
# Where Debian's package dataset-fashion-mnist puts its files.
_FASHION_FOLDER = Path("/usr/share/datasets/fashion-mnist")
_PIXELS = 784
Load = Callable[[], Data]


def tasks(inputs: Inputs) -> Iterator[Task]:
    for part in _defaults, _svm, _large_sets, _many_classes, _other_settings:
        yield from part(inputs)


def _race(name: str, load: Load, target: float = 1, **options: Any) -> Race:
    (X, y), models = load(), namesakes(name, **options)
    # With other settings, intelex would hand the fit to scikit-learn, or ignore them.
    if has_intelex() and name != "OneClassSVM" and options.keys() <= {"C", "nu", "gamma"}:
        models[INTELEX] = intelex("SVC" if name == "SVM" else name, 1, **options)
    match = Match(name, PEER, same_values(X), target)
    # SVR stores its whole matrix. On a virtual machine, the time for fresh pages varies widely.
    return Race(fitting(models, X, y), [match], repeats_slow_calls=name == "SVR")


def _defaults(inputs: Inputs) -> Iterator[Task]:
    for name, group in NAMESAKES.items():
        is_regressor = name in REGRESSORS
        sets: dict[str, Load] = {
            f"{'Friedman 1' if is_regressor else 'Gaussians'}, {n_rows:,} rows": (
                partial(make_friedman1, n_rows, noise=1, random_state=0)
                if is_regressor
                else partial(gaussians, n_rows)
            )
            for n_rows in map(inputs.rows, (1000, 10_000))
        }
        sets["digits"] = partial(inputs.dataset, "digits")
        sets["spambase"] = partial(
            inputs.regression if is_regressor else inputs.standardised, "spambase"
        )
        sets["a9a, sparse, 5,000 rows"] = partial(inputs.dataset, "a9a", 5000)
        for work, load in sets.items():
            # The default ν of 0.5 needs a quarter of the samples in each class.
            options = {"nu": 0.4} if name == "NuSVC" and "a9a" in work else {}
            yield Task(work, partial(_race, name, load, **options), group)
    for name, C in product(("spambase", "svmguide1", "svmguide3", "banknote", "dna"), (100, 1000)):
        load = partial(inputs.standardised, name, 2000)
        yield Task(f"{name}, C = {C:,}", partial(_race, "SVC", load, C=C), _LARGE_C)


def _svm(inputs: Inputs) -> Iterator[Task]:
    for n_rows, C in product([400] if inputs.quick else [400, 4000, 10_000], [0.1, 100]):
        race = partial(_race, "SVM", partial(gaussians, n_rows), C=C, gamma=1 / 8)
        yield Task(f"Gaussians, {n_rows:,} rows, C = {C}", race, _SVM)

    def circles() -> Data:
        split = example_1()
        return split.X_train, split.y_train

    yield Task("circles, linear", partial(_race, "SVM", circles, kernel="linear"), _SVM)
    yield Task("spambase", partial(_race, "SVM", partial(inputs.standardised, "spambase")), _SVM)
    yield Task("digits", partial(_race, "SVM", partial(inputs.dataset, "digits"), 4), _SVM)


def _large_sets(inputs: Inputs) -> Iterator[Task]:
    def dense_a9a() -> Data:
        X, y = inputs.dataset("a9a")
        return X.toarray(), y

    for form, load in ("dense", dense_a9a), ("sparse", lambda: inputs.dataset("a9a")):
        yield Task(f"a9a, {form}", partial(_against_intelex, load, 1.2, gamma=0.05), LARGE_SETS)
    n_rows = inputs.rows(40_000)
    race = partial(_against_intelex, partial(gaussians, n_rows), 1, 1024, gamma=1 / 8)
    yield Task(f"Gaussians, {n_rows:,} rows", race, LARGE_SETS)
    n_rows = inputs.rows(20_000)
    for dtype, target in ("float32", 1.5), ("float64", 2):
        images = partial(_fashion, inputs, n_rows, dtype)
        race = partial(_against_intelex, images, target, C=10, gamma=1 / _PIXELS)
        yield Task(f"Fashion-MNIST, {n_rows:,} × {_PIXELS}, {dtype}", race, LARGE_SETS)


def _against_intelex(load: Load, target: float, memory: float = np.nan, **options: Any) -> Race:
    models = {"SVM": SVM(**options), INTELEX: intelex("SVC", 2, **options)}
    X, y = load()
    # The peer breaks ties between votes by the order of the classes.
    agree = same_labels(X[:2000], 99 if y.max() > 1 else 99.5)
    return Race(fitting(models, X, y), [Match("SVM", INTELEX, agree, target, memory)], threads=2)


def _fashion(inputs: Inputs, n_rows: int, dtype: str) -> Data:
    """The first training images, with their labels. The files are bytes after a short header."""
    images, labels = "train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"
    folders = [f for f in (inputs.folder, _FASHION_FOLDER) if f and (f / images).is_file()]
    advice = f"install Debian's dataset-fashion-mnist, or put {images} and {labels} in --data"
    require(bool(folders), advice, MissingInputError)
    with gzip.open(folders[0] / images) as X_file, gzip.open(folders[0] / labels) as y_file:
        X = np.frombuffer(X_file.read(16 + n_rows * _PIXELS), np.uint8, offset=16)
        y = np.frombuffer(y_file.read(8 + n_rows), np.uint8, offset=8)
    return scale(X.reshape(-1, _PIXELS)).astype(dtype), y.astype(int)


def _many_classes(inputs: Inputs) -> Iterator[Task]:
    blobs = partial(make_blobs, n_features=10, random_state=0)
    race = partial(_race, "SVM", partial(blobs, inputs.rows(1000), centers=50), 2)
    yield Task("50 classes of 20 rows", race, _CLASSES)
    n_rows = inputs.rows(15_000)
    # Overlapping clusters with the shape of UCI's letter recognition data.
    shape = {"n_informative": 12, "n_redundant": 0, "n_classes": 26, "n_clusters_per_class": 1}
    letters = partial(make_classification, n_rows, 16, **shape, class_sep=1.5, random_state=0)
    yield Task(f"26 classes, {n_rows:,} × 16", partial(_race, "SVM", letters, 4), _CLASSES)
    n_rows = inputs.rows(20_000)
    for kernel in "rbf", "linear", "poly":
        race = partial(_race, "SVC", partial(blobs, n_rows, centers=10), kernel=kernel)
        yield Task(f"10 separate classes, {n_rows:,} × 10, {kernel}", race, _CLASSES)
    yield Task("iris", partial(_race, "NuSVC", partial(load_iris, return_X_y=True), 1.5), _CLASSES)
    cases: list[tuple[str, int, int, dict[str, Any]]] = [
        ("NuSVC", 100, 5, {}),
        ("NuSVC", 40, 10, {}),
        ("SVC", 100, 5, {"kernel": "sigmoid"}),
        ("SVC", 40, 10, {"kernel": "poly", "coef0": -1}),
        ("SVC", 40, 10, {"max_iter": 20}),
    ]
    for name, n_classes, size, options in cases:
        load = partial(many_classes, 6 if inputs.quick else n_classes, size)
        settings = [f"{key} = {value}" for key, value in options.items()]
        race = partial(_race, name, load, 1.5 if name == "NuSVC" else 1, **options)
        yield Task(", ".join([f"{n_classes} classes of {size} rows", *settings]), race, _CLASSES)


def _other_settings(inputs: Inputs) -> Iterator[Task]:
    def noisy() -> Data:
        X, y = make_classification(inputs.rows(768), 8, flip_y=0.3, random_state=0)
        return scale(X), y

    for megabytes in 1, 0.1:
        race = partial(_race, "SVC", noisy, kernel="poly", C=30, cache_size=megabytes)
        yield Task(f"768 × 8, poly, C = 30, cache_size = {megabytes}", race, _SPECIAL)
    race = partial(_pair_steps, 1 if inputs.quick else 10)
    yield Task("pair steps only, on the UPSVM paper's problems", race, _SPECIAL)
    iris, peer = partial(load_iris, return_X_y=True), svm.SVC(probability=True, random_state=0)
    yield Task("probabilities, iris", partial(_probabilities, iris, PEER, peer), _SPECIAL)
    load, peer = (
        partial(gaussians, inputs.rows(2000)),
        CalibratedClassifierCV(svm.SVC(), ensemble=False),
    )
    race = partial(_probabilities, load, "CalibratedClassifierCV", peer)
    yield Task("probabilities, Gaussians, 2,000 rows", race, _SPECIAL)
    race = partial(_precomputed, partial(gaussians, inputs.rows(4000)), 1 / 8)
    yield Task("precomputed, Gaussians, 4,000 rows", race, _SPECIAL)
    race = partial(_precomputed, partial(inputs.standardised, "spambase"), 1 / 57)
    yield Task("precomputed, spambase", race, _SPECIAL)


def _pair_steps(repeats: int) -> Race:
    """The total time of plain SMO over both examples and the paper's seven values of C."""
    examples = [(example_1, {"kernel": "linear"}), (example_2, EXAMPLE_2_KERNEL)]
    problems = [
        (example(repeat=repeat), {"C": 10.0**power, **kernel})
        for (example, kernel), repeat, power in product(examples, range(repeats), range(-4, 3))
    ]

    def fit_all(kind: type, **own: Any) -> list:
        return [kind(**own, **options).fit(s.X_train, s.y_train) for s, options in problems]

    def agree(ours: list, theirs: list) -> str:
        labels = [
            mine.predict(split.X_test) == peer.predict(split.X_test)
            for mine, peer, (split, _) in zip(ours, theirs, problems, strict=True)
        ]
        share = 100 * float(np.mean(labels))
        return require(share >= 99.5, f"{share:.2f}% of labels agree")

    calls = {"SVM": lambda: fit_all(SVM, working_set_size=2), PEER: lambda: fit_all(svm.SVC)}
    return Race(calls, [Match("SVM", PEER, agree, 2)])


def _probabilities(load: Load, peer_name: str, peer: Any) -> Race:
    X, y = load()

    def agree(*fitted: Any) -> str:
        # The two rest on different random folds.
        mine, theirs = (log_loss(y, model.predict_proba(X)) for model in fitted)
        return require(mine <= 1.1 * theirs, f"log loss {mine:.4f} against {theirs:.4f}")

    models = {"SVC": SVC(probability=True, random_state=0), peer_name: peer}
    return Race(fitting(models, X, y), [Match("SVC", peer_name, agree, 1)])


def _precomputed(load: Load, gamma: float) -> Race:
    X, y = load()
    K, peer = rbf_kernel(X, gamma=gamma), "itself, computing the kernel"

    def agree(given: SVM, named: SVM) -> str:
        return within(given.decision_function(K[::10]), named.decision_function(X[::10]), 1e-2)

    calls = fitting({"SVM": SVM(kernel="precomputed")}, K, y) | fitting(
        {peer: SVM(gamma=gamma)}, X, y
    )
    return Race(calls, [Match("SVM", peer, agree, 1)])
