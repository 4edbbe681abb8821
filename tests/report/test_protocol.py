import pytest

from svmrepro.analysis.sweep import analyse
from svmrepro.harness.description import KernelUse
from svmrepro.harness.settings import KernelConfig
from svmrepro.report.protocol import describe_kernels
from tests.report.builders import cell, changed, saved


@pytest.mark.parametrize(
    ("uses", "text"),
    [
        ([], "none"),
        ([KernelUse(name="rbf", gamma=0.5)], "rbf with γ = 0.5"),
        ([KernelUse(name="rbf", gamma="sweep")], "rbf with σ² = 4 (γ = 0.125)"),
        ([KernelUse(name="poly", gamma="auto", degree=2)], "poly of degree 2 with γ = 1/features"),
        (
            [KernelUse(name="linear"), KernelUse(name="rbf", gamma="search")],
            "linear or rbf with γ chosen by the solver's search",
        ),
    ],
)
def test_each_solver_is_described_by_the_kernel_that_it_had(uses, text):
    solvers = {"psvm": [KernelUse(name="linear")], "mine": uses}
    run = changed(saved([cell(), cell("mine", sigma2=4.0)]), "manifest", solvers=solvers)
    assert describe_kernels(analyse(run)) == f"Kernels: linear for PSVM; {text} for mine."


@pytest.mark.parametrize(
    "recipe",
    [{"_target_": "sklearn.pipeline.Pipeline"}, {"_target_": "svmrepro.SVM", "kernel": "poly"}],
)
def test_a_folder_of_format_1_claims_only_the_kernels_that_are_certain(recipe):
    run = saved([cell(sigma2=4.0), cell("mine")])
    kernel = KernelConfig(name="rbf", sigma2=[4])
    run = changed(run, "config", kernel=kernel, solver=run.config.solver | {"mine": recipe})
    assert describe_kernels(analyse(run)) == (
        "Kernels: rbf with σ² = 4 (γ = 0.125) for PSVM; not recorded for mine."
    )
