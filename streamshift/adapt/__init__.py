"""For when the inputs moved: a model learns in a source domain, and is used in a target."""

from streamshift.adapt.as_target import AsTarget
from streamshift.adapt.auto import AutoAdapt
from streamshift.adapt.coral import CORAL
from streamshift.adapt.correction import OnlineCorrection
from streamshift.adapt.geodesic import GeodesicFlow
from streamshift.adapt.importance import ImportanceWeighted
from streamshift.adapt.kliep import KLIEP
from streamshift.adapt.label_shift import LabelShift
from streamshift.adapt.lda import TargetContrastiveLDA
from streamshift.adapt.logistic_ratio import LogisticRatio
from streamshift.adapt.mean_matching import KernelMeanMatching
from streamshift.adapt.network import AlignedNetwork
from streamshift.adapt.rulsif import RuLSIF
from streamshift.adapt.scaler import DomainScaler
from streamshift.adapt.self_labeling import SelfLabeling
from streamshift.adapt.source_free import SourceFree
from streamshift.adapt.subspace import SubspaceAlignment
from streamshift.adapt.transfer import Transfer

__all__ = [
    "CORAL",
    "KLIEP",
    "AlignedNetwork",
    "AsTarget",
    "AutoAdapt",
    "DomainScaler",
    "GeodesicFlow",
    "ImportanceWeighted",
    "KernelMeanMatching",
    "LabelShift",
    "LogisticRatio",
    "OnlineCorrection",
    "RuLSIF",
    "SelfLabeling",
    "SourceFree",
    "SubspaceAlignment",
    "TargetContrastiveLDA",
    "Transfer",
]
