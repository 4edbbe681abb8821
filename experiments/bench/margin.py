"""The races against LIBSVM and scikit-learn-intelex."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from sklearn.svm import SVC

from experiments.bench.inputs import (
    Inputs,
    csr,
    fitting,
    same_accuracy,
    same_labels,
    within,
)
from experiments.bench.race import Match, Race, require
from experiments.common import EXAMPLE_2_KERNEL, example_1, example_2
from svmrepro import SVM, UPSVM

AGAINST_SVC = "SVM against SVC"
GROUP_TARGETS = {AGAINST_SVC: 5.0}


def races(inputs: Inputs) -> Iterator[Race]:
    yield _the_papers_problems(2 if inputs.quick else 10)
    sizes = [400, 1200] if inputs.quick else [400, 4000, 20_000]
    for n_rows, C in product(sizes, [0.1, 1, 10, 100]):
        split = example_2(n_rows)
        work = f"Gaussians, {n_rows:,}, C = {C}"
        yield against_svc(work, split.X_train, split.y_train, C=C, **EXAMPLE_2_KERNEL)
    split = example_1()
    yield against_svc("circles, linear", split.X_train, split.y_train, kernel="linear")
    if inputs.wants("spambase") and (spambase := inputs.dataset("spambase.data", scale="standard")):
        yield against_svc("spambase", *spambase)
    for work, convert in (("a9a, dense", lambda X: csr(X).toarray()), ("a9a, sparse", csr)):
        if inputs.wants(work) and inputs.has_intelex() and (a9a := inputs.dataset("a9a")):
            yield _against_intelex(work, convert(a9a[0]), a9a[1])
    n_rows = inputs.rows(100_000)
    if inputs.wants(work := f"Gaussians, {n_rows:,}"):
        yield _at_the_second_papers_size(work, n_rows, inputs)
    n_train = inputs.rows(4000)
    if inputs.wants(work := f"predict, {n_rows:,} rows, trained on {n_train:,}"):
        yield _prediction(work, n_train, n_rows)


def intelex(**options: Any) -> Any:
    from sklearnex.svm import SVC as IntelexSVC

    return IntelexSVC(n_jobs=2, **options)


def _the_papers_problems(repeats: int) -> Race:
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

    return Race(
        f"pair steps only, {len(problems)} of the paper's fits",
        {"SVM": lambda: fit_all(SVM, working_set_size=2), "SVC": lambda: fit_all(SVC)},
        [Match("SVM", ("SVC",), agree, 2)],
    )


def against_svc(
    work: str,
    X: np.ndarray,
    y: np.ndarray,
    target: float = 1,
    group: str = AGAINST_SVC,
    **options: Any,
) -> Race:
    # `break_ties` makes SVC settle tied votes as SVM does. It plays no part in a fit.
    ours, peer = SVM(**options), SVC(**options, break_ties=True)
    calls = {"SVM": fitting(ours, X, y), "SVC": fitting(peer, X, y)}
    match = Match("SVM", ("SVC",), same_labels(X[:: len(X) // 2000 + 1]), target)
    return Race(work, calls, [match], group=group)


def _against_intelex(work: str, X: Any, y: np.ndarray) -> Race:
    calls = {"SVM": fitting(SVM(gamma=0.05), X, y), "intelex": fitting(intelex(gamma=0.05), X, y)}
    match = Match("SVM", ("intelex",), same_labels(X[:2000]), 1.2)
    return Race(work, calls, [match], threads=2)


def _at_the_second_papers_size(work: str, n_rows: int, inputs: Inputs) -> Race:
    split = example_2(n_rows, n_test=n_rows)
    kinds = {"UPSVM": UPSVM, "SVM": SVM, "SVC": SVC} | (
        {"intelex": intelex} if inputs.has_intelex() else {}
    )
    calls = {
        name: fitting(kind(**EXAMPLE_2_KERNEL), split.X_train, split.y_train)
        for name, kind in kinds.items()
    }
    accurate = same_accuracy(split.X_test, split.y_test, 0 if inputs.quick else 81.3)
    large_margin = Match("SVM", ("intelex",), same_labels(split.X_test[::20]), 1, 1024)
    matches = [
        Match("UPSVM", ("SVC", "intelex"), accurate, 50),
        large_margin,
        replace(large_margin, peers=("SVC",)),
    ]
    return Race(work, calls, matches, threads=2, once=("SVC", "intelex"))


def _prediction(work: str, n_train: int, n_test: int) -> Race:
    split = example_2(n_train, n_test=n_test)
    ours, peer = (kind(**EXAMPLE_2_KERNEL).fit(split.X_train, split.y_train) for kind in (SVM, SVC))

    def agree(*_: np.ndarray) -> str:
        some = split.X_test[::20]
        return within(ours.decision_function(some), peer.decision_function(some), 1e-2)

    return Race(
        work,
        {"SVM": lambda: ours.predict(split.X_test), "SVC": lambda: peer.predict(split.X_test)},
        [Match("SVM", ("SVC",), agree, 5, 64)],
    )
