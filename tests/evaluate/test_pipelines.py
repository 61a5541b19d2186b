import numpy as np
import pytest
from river import anomaly, compose, feature_extraction, preprocessing, stats

from streamshift import evaluate, tracking

RANDOM = np.random.default_rng(0)
ROWS = [({"shop": "a", "kg": kg}, bool(kg > 0)) for kg in RANDOM.normal(size=300).tolist()]


def pipeline():
    rows = feature_extraction.Agg("kg", "shop", stats.Count())
    labels = feature_extraction.TargetAgg("shop", stats.Sum())
    scaled = compose.Select("kg") | preprocessing.StandardScaler()
    return (rows + labels + scaled) | tracking.LinearClassifier()


@pytest.mark.parametrize("settings", [{}, {"delay": 20}, {"delay": 20, "label_rate": 0.0}])
def test_each_transformer_learns_a_row_once_and_never_a_missing_label(settings):
    model = pipeline()
    result = evaluate.prequential(ROWS, model, **settings)
    features = model.transform_one(ROWS[0][0])
    shown = settings.get("label_rate", 1) * sum(y for _, y in ROWS)
    assert (features["kg_count_by_shop"], features["y_sum_by_shop"]) == (300, shown)
    assert not shown or result.metrics["accuracy"] > 0.8


@pytest.mark.parametrize(
    "make",
    [
        pipeline,
        lambda: (
            compose.Select("kg")
            | anomaly.QuantileFilter(anomaly.OneClassSVM(), 0.9)
            | tracking.LinearClassifier()
        ),
    ],
)
def test_with_instant_labels_a_pipeline_learns_as_in_river(make):
    model, expected = make(), []
    for x, y in ROWS:
        expected.append(model.predict_one(x))
        model.learn_one(x, y)
    result = evaluate.prequential(ROWS, make())
    assert result.predictions.tolist() == expected
    assert result.model[-1].weights == model[-1].weights
