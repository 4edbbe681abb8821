import re
from pathlib import Path

import pytest

from svmrepro.config import PRESETS, sweep_jobs
from svmrepro.config.reproduction import plan_reproduction
from svmrepro.config.validate import read_sweep_config
from svmrepro.errors import InputError
from svmrepro.harness.plan import plan_settings
from svmrepro.harness.settings import PaperLink


def job(line="", config_dir=None):
    (only,) = sweep_jobs(line.split(), config_dir)
    return only


def test_reproduction_is_the_papers_experiment_in_both_readings():
    jobs = plan_reproduction([]).jobs
    assert sum(len(plan_settings(j.config)) * j.config.repeats for j in jobs.values()) == 9800
    for preset in PRESETS:
        assert jobs[preset].output == Path("results", preset)
        assert jobs[preset].paper == PaperLink(preset=preset, left_out=None)
        assert read_sweep_config(jobs[preset].config.plain()) == jobs[preset].config
    assert jobs["circles"].config.plain()["kernel"] == {"name": "linear"}
    assert jobs["gaussians"].config.plain()["kernel"] == {"name": "rbf", "sigma2": [4.0]}
    with pytest.raises(InputError, match="every preset"):
        plan_reproduction(["experiment=circles"])


def test_values_are_normalised_and_solvers_keep_their_order():
    config = job("C=1 kernel=poly kernel.sigma2=[4,1,4] solver=[upsvm,smo] repeats=1e1").config
    assert (config.C, config.repeats) == ([1.0], 10)
    assert config.plain()["kernel"] == {
        "name": "poly",
        "sigma2": [1.0, 4.0],
        "degree": 3,
        "coef0": 0.0,
    }
    assert list(config.solver) == ["upsvm", "smo"]


def test_default_folder_follows_the_settings_alone():
    assert job("C=[1] n_jobs=1 resume=false").output == job("C=1.0").output
    assert job("C=1").output != job("C=2").output


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("", "circles-f249785e"),
        ("kernel=poly solver=smo C=[inf,1] class_weight={1:2,-1:1}", "circles-0b9ad497"),
        ("dataset=wine kernel=rbf class_weight=balanced", "wine-94438c15"),
    ],
)
def test_default_folder_keeps_its_name(line, folder):
    assert job(line).output == Path("results/runs", folder)


@pytest.mark.parametrize("text", ["2024_01", "???", "a\\${b", "a,b [é]=#1", "${seed}", "~/runs"])
def test_output_is_taken_as_typed(text):
    assert sweep_jobs([f"output={text}"])[0].output == Path(text).expanduser()


def test_multirun_gives_each_combination_its_own_folder():
    words = ["seed=range(0,2)", "solver=psvm,[smo,upsvm]", "C=[1,2]", "output=out"]
    jobs = sweep_jobs(words, multirun=True)
    assert [(j.config.seed, list(j.config.solver)) for j in jobs] == [
        (seed, solvers) for seed in (0, 1) for solvers in (["psvm"], ["smo", "upsvm"])
    ]
    assert len({j.output for j in jobs}) == 4
    assert {j.output.parent for j in jobs} == {Path("out")}
    with pytest.raises(InputError, match="limited to 1000"):
        sweep_jobs(["seed=range(0,100)", "repeats=range(1,100)"], multirun=True)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("dataset.n_train=500", "the data"),
        ("experiment=gaussians dataset=circles", "the data"),
        ("experiment=gaussians kernel=linear", "the kernel"),
        ("experiment=gaussians solver.smo.gamma=1", "solver.smo.gamma"),
        ("solver.smo.p=2", "solver.smo.p"),
        ("solver.smo.tol=0.5", "solver.smo.tol"),
        ("solver.smo.max_iter=3", "solver.smo.max_iter"),
        ("solver.smo.C=1", "solver.smo.C"),
        ("~solver.smo.working_set_size", "solver.smo.working_set_size"),
        ("solver.psvm.C_parameter=null", "solver.psvm.C_parameter"),
        ("solver.upsvm._target_=svmrepro.PSVM", "solver.upsvm._target_"),
        ("experiment=gaussians solver.upsvm.n_centers=5", "solver.upsvm.n_centers"),
        ("class_weight=balanced", "the class weights"),
        ("repeats=1", "one repeat"),
    ],
)
def test_another_experiment_is_not_compared_with_the_paper(line, reason):
    assert reason in job(line).paper.left_out


def test_a_part_of_the_papers_experiment_is_still_compared():
    line = "experiment=gaussians kernel.sigma2=[4] solver=[psvm,libsvm] C=1 repeats=2 seed=3"
    assert job(line).paper.left_out is None


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("repets=3", "Unknown key repets. Did you mean repeats?"),
        ("+repets=3", "Unknown key repets"),
        ("c=1", "Did you mean C?"),
        ("repeats", "key=value"),
        ("~repeats", "repeats is missing"),
        ("repeats=0", "repeats must be a whole number of at least 1"),
        ("repeats=true", "repeats must be a whole number"),
        ("repeats=1e9", "past the limit"),
        ("seed=-1", "seed must be"),
        ("seed=${nothing}", "nothing"),
        ("n_jobs=0", "n_jobs must not be 0"),
        ("resume=maybe", "true or false"),
        ("output=", "output is empty"),
        ("hydra.run.dir=x", "Use output="),
        ("C=0", "C must be greater than 0"),
        ("C=[1,-1]", "C must be greater than 0"),
        ("C=nan", "C must be a finite number"),
        ("C=[]", "C is an empty list"),
        ("C=[1,", "Cannot read"),
        ("C=1,10", "C=[1,10]"),
        ("C=inf", "solver.psvm: C=inf is the hard margin"),
        ("class_weight=equal", "class_weight must be"),
        ("class_weight={1:0}", "class_weight.1 must be greater than 0"),
        ("experiment=gausians", "Did you mean gaussians?"),
        ("dataset=[circles,gausians]", "Unknown dataset"),
        ("experiment.repeats=3", "Unknown key experiment.repeats"),
        ("dataset.ntrain=9", "Did you mean n_train?"),
        ("dataset.n_train=1e12", "past the limit"),
        ("dataset.balance=1", "between 0 and 1"),
        ("dataset.balance=0.0001", "leaves a class empty"),
        ("dataset.positive.radius=-1", "dataset.positive.radius must be greater"),
        ("dataset.positive.center=[0,0,0]", "two coordinates"),
        ("dataset=gaussians dataset.positive.0.mean=[0]", "has 1 features"),
        ("dataset=gaussians dataset.positive.0.covariance=[[1,2],[2,1]]", "positive definite"),
        ("dataset=gaussians dataset.positive.0.covariance=[1,2,3]", "2 variances"),
        ("dataset=gaussians dataset.positive.3.covariance=1", "dataset.positive.3.covariance"),
        ("dataset=gaussians dataset.positive.covariance=1", "dataset.positive.covariance"),
        ("kernel.sigma2=4", "Add kernel=rbf"),
        ("kernel=rbf kernel.sigma2=0", "kernel.sigma2 must be greater than 0"),
        ("kernel=rbf kernel.degree=2", "Unknown key kernel.degree"),
        ("solver=upsmv", "Did you mean upsvm?"),
        ("solver=[]", "solver is an empty list"),
        ("solver=[smo,smo]", "twice"),
        ("solver.libsvm.tol=1", "solver.libsvm is not a solver of this sweep"),
        ("solver.smo.toll=1", "Unknown key solver.smo.toll. Did you mean tol?"),
        ("solver.smo.tol=-1", "tol"),
        ("solver.smo.selection=best", "selection"),
        ("solver.smo.p=3", "solver.smo: "),
        ("solver.upsvm.n_centers=0", "n_centers"),
        ("solver.upsvm.multi_class=all", "multi_class"),
        ("solver=upsvm_cv solver.upsvm_cv.Cs=[1,-1]", "Cs"),
        ("solver=libsvm solver.libsvm.tol=-1", "tol"),
        ("solver.smo.C_parameter=cost", "solver.smo.C_parameter"),
        ("solver.smo._target_=no.such.Thing", "cannot import no.such.Thing"),
        (
            "solver=psvm solver.psvm._target_=sklearn.decomposition.PCA",
            "not a scikit-learn classifier",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(line, message):
    with pytest.raises(InputError, match=re.escape(message)):
        job(line)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("smo", "smo: {_target_: sklearn.svm.SVC}", "name of a built-in solver"),
        ("mine", "smo: {_target_: sklearn.svm.SVC}", "name of the built-in solver smo"),
        ("mine", "_target_: sklearn.svm.SVC", "nest its fields"),
        ("mine", "mine: {tol: 1}", "has no _target_"),
        ("mine", "mine: [", "mine.yaml"),
    ],
)
def test_a_bad_file_of_the_users_is_refused(user_dir, name, text, message):
    (user_dir / "solver" / f"{name}.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        job(f"solver={name}", user_dir)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("dataset/wine.yaml", "defaults: [file, _self_]", "name of a built-in dataset"),
        ("dataset/mine.yaml", "path: a.csv", "must start from a built-in data set"),
        ("dataset/mine.yaml", "defaults: [file, _self_]\npath: 2024_01", "In YAML, quote it"),
        ("dataset/mine.yml", "defaults: [file, _self_]", "end in .yaml"),
        ("experiment/circles.yaml", "C: 1", "name of a built-in experiment"),
        ("experiment/mine.yaml", "C: 1", "@package _global_"),
    ],
)
def test_a_bad_data_set_or_preset_of_the_users_is_refused(user_dir, name, text, message):
    path = user_dir / name
    path.parent.mkdir()
    path.write_text(text)
    with pytest.raises(InputError, match=message):
        job(f"{path.parent.name}={path.stem}", user_dir)


@pytest.mark.parametrize(
    "line",
    [
        "solver.smo.selection=platt solver.smo.tol=1e-5 solver.smo.cache_size=10",
        "solver=[smo_platt,upsvm] solver.upsvm.multi_class=dag",
        "solver=[smo,l2svm] solver.l2svm.tol=1",
    ],
)
def test_harmless_fields_and_extra_solvers_keep_the_comparison(line):
    assert job(line).paper.left_out is None
