import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from svmrepro.report.figures.predictions import curves_of


@pytest.mark.parametrize("decimals", [0, 5])
def test_the_areas_under_the_curves_are_scikit_learns_scores(decimals):
    random = np.random.default_rng(0)
    is_positive = pd.Series(random.random(200) < 0.2)
    scores = (is_positive + random.normal(size=200)).round(decimals)
    recalls, precisions = curves_of(is_positive, scores)
    assert recalls.mean() == pytest.approx(metrics.roc_auc_score(is_positive, scores), abs=0.003)
    expected = metrics.average_precision_score(is_positive, scores)
    assert precisions.mean() == pytest.approx(expected, abs=0.003)
