"""scikit-learn, in both directions. It is imported only when `to_sklearn` is called."""

from streamshift.compat.conversion import to_sklearn
from streamshift.compat.frozen import Frozen

__all__ = ["Frozen", "to_sklearn"]
