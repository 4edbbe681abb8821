import pytest

from svmrepro.config import sweep_jobs
from svmrepro.datasets import load_dataset


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """Save text or bytes as a file, with or without a test file, and load it as a data set."""
    defaults = sweep_jobs(["dataset=file", "dataset.path=x"])[0].config.dataset
    folder = tmp_path_factory.mktemp("files")

    def save(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(folder / name)

    def load(train, test=None, **keys):
        paths = {"path": save("train", train), "test_path": test and save("test", test)}
        return load_dataset(defaults | {"folds": 2, "scale": "none"} | paths | keys)

    return load


@pytest.fixture(scope="session")
def read(load):
    """The features and the labels of a file, unscaled and in its own order."""

    def read(content, **keys):
        split = load(content, content, **keys).split(0, 0)
        X = split.X_train
        return (X.toarray() if hasattr(X, "toarray") else X).tolist(), split.y_train.tolist()

    return read
