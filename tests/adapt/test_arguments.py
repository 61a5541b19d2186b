import numpy as np
import pytest

from streamshift import adapt, tracking

CLASSIFIER, REGRESSOR = tracking.LinearClassifier, tracking.LinearRegressor


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: adapt.LogisticRatio(memory=3), "memory must be"),
        (lambda: adapt.RuLSIF(alpha=2), "alpha must be"),
        (lambda: adapt.KernelMeanMatching(10**6), "window must be at most 2,000"),
        (lambda: adapt.ImportanceWeighted(CLASSIFIER(), "kliep"), "ratio must be"),
        (lambda: adapt.ImportanceWeighted(CLASSIFIER(), flattening=1.5), "flattening must be"),
        (lambda: adapt.ImportanceWeighted(CLASSIFIER(), flattening="best"), "flattening must be"),
        (lambda: adapt.ImportanceWeighted(CLASSIFIER(), max_weight=0.5), "max_weight must be"),
        (lambda: adapt.ImportanceWeighted(CLASSIFIER(), replay=-1), "replay must be"),
        (
            lambda: adapt.ImportanceWeighted(adapt.CORAL(CLASSIFIER()), flattening="auto"),
            r"CORAL\(ImportanceWeighted\(model\)\)",
        ),
        (lambda: adapt.SubspaceAlignment(CLASSIFIER(), 0), "dimensions must be"),
        (lambda: adapt.CORAL(CLASSIFIER(), 0), "ridge must be"),
        (lambda: adapt.CORAL(CLASSIFIER()).refit(), "Learn both first"),
        (lambda: adapt.TargetContrastiveLDA(floor=0), "floor must be"),
        (lambda: adapt.AlignedNetwork("dann"), 'alignment must be "reversal"'),
        (lambda: adapt.SelfLabeling(REGRESSOR()), "wraps a River classifier"),
        (lambda: adapt.LabelShift(REGRESSOR()), "wraps a River classifier"),
        (lambda: adapt.LabelShift(CLASSIFIER(), "EM"), "method must be"),
    ],
)
def test_a_bad_argument_is_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (adapt.AlignedNetwork, 1024),
        (adapt.TargetContrastiveLDA, 256),
        (lambda: adapt.SubspaceAlignment(CLASSIFIER()), 1024),
        (lambda: adapt.SourceFree(CLASSIFIER()), 1024),
    ],
)
def test_features_past_the_limit_are_refused(make, limit):
    model = make()
    with pytest.raises(ValueError, match=f"at most {limit:,} features"):
        model.learn_one(dict.fromkeys(range(limit + 1), 1.0), 1)
    with pytest.raises(ValueError, match=f"at most {limit:,} features"):
        model.learn_many(np.ones((2, limit + 1)), [0, 1])
    assert not model._space.features.keys
