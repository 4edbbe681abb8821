"""Each feature of Hydra that a user may reach for either works or is refused with a way out."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

import hydra
import pytest
from hydra.core.config_store import ConfigStore

from svmrepro.config import sweep_jobs
from svmrepro.errors import InputError
from svmrepro.harness.plan import plan_settings

pytestmark = pytest.mark.composes
GLOBAL = "# @package _global_\n"


def job_with(folder, group, text, *words):
    (folder / group).mkdir(exist_ok=True)
    (folder / group / "mine.yaml").write_text(text)
    return sweep_jobs([f"{group}=mine", *words], folder)[0]


@pytest.mark.parametrize("default", ["a.svm", "???"])
@pytest.mark.parametrize("typed", ["b.svm", "2024_01", "${seed}, é\\"])
def test_a_reference_to_a_path_follows_the_typed_path(user_dir, default, typed):
    text = f"defaults: [file, _self_]\npath: {default}\ntest_path: ${{dataset.path}}.t"
    dataset = job_with(user_dir, "dataset", text, f"dataset.path={typed}").config.dataset
    assert (dataset["path"], dataset["test_path"]) == (typed, f"{typed}.t")


def test_a_preset_may_name_its_folder_after_other_keys(user_dir):
    text = GLOBAL + "output: ${experiment}/${dataset.name}-${seed}"
    assert job_with(user_dir, "experiment", text, "dataset=wine").output == Path("mine/wine-0")


def test_output_may_hold_the_time():
    before = time.strftime("%Y")
    output = sweep_jobs(["output=runs/${now:%Y}"])[0].output
    assert output in (Path("runs", before), Path("runs", time.strftime("%Y")))
    with pytest.raises(InputError, match=re.escape("cannot resolve ${oc.env:HOME}")):
        sweep_jobs(["output=${oc.env:HOME}/runs"])


@pytest.mark.parametrize(
    "text", ["hydra: {run: {dir: elsewhere}}", "hydra: {sweeper: {params: {seed: '1,2'}}}"]
)
def test_settings_for_hydra_itself_are_refused(user_dir, text):
    with pytest.raises(InputError, match="settings under `hydra`"):
        job_with(user_dir, "experiment", GLOBAL + text)


def test_convert_is_accepted_and_args_is_refused(user_dir):
    job = job_with(user_dir, "solver", "mine: {_target_: sklearn.svm.SVC, _convert_: all, tol: 1}")
    assert plan_settings(job.config)[0].estimator(random_state=0).tol == 1
    with pytest.raises(InputError, match="_args_ is not supported"):
        job_with(user_dir, "solver", "mine: {_target_: sklearn.svm.SVC, _args_: [1]}")


def test_the_advice_for_a_range_can_be_followed():
    with pytest.raises(InputError) as caught:
        sweep_jobs(["C=range(1,5)"])
    advised = re.search(r"Write (\S+)", str(caught.value))[1]
    assert sweep_jobs([advised])[0].config.C == [1, 2, 3, 4]
    with pytest.raises(InputError, match=r"several values\. Use `svmrepro run --multirun`"):
        sweep_jobs(["seed=1,2"])


def test_jobs_can_be_made_inside_another_hydra_application(monkeypatch):
    @dataclass
    class Theirs:
        epochs: int = 3

    store = ConfigStore.instance()
    monkeypatch.setattr(store, "repo", dict(store.repo))
    store.store("config", Theirs)
    with hydra.initialize(version_base="1.2", config_path=None):
        assert sweep_jobs(["repeats=7"])[0].config.repeats == 7
        assert hydra.compose("config", ["epochs=4"]) == {"epochs": 4}
        assert str(hydra.version.getbase()) == "1.2"
