"""Multi-instance classifiers: learn from labelled bags when nobody can say which instance mattered.

Each is a scikit-learn classifier, fitted on a list of 2-D arrays (a row per instance) and a label per bag.
Of the two labels, the one that sorts last is positive: its bags hold the concept, and the others do not.
Constant features are dropped. Bad input raises a `ValueError`, and leaves a fitted model as it was. The SVM
methods refuse a problem that needs over 10⁸ kernel values at once, which leaves them unfitted.

The names below are the public interface.
"""

from monitor.mil._bag_mean import BagMean
from monitor.mil._bag_svm import BagSVM
from monitor.mil._citation_knn import CitationKNN
from monitor.mil._diverse_density import DiverseDensity
from monitor.mil._eldb import ELDB
from monitor.mil._emdd import EMDD
from monitor.mil._hkmil import HKMIL
from monitor.mil._idd import IDD
from monitor.mil._instance_svm import InstanceSVM
from monitor.mil._sparse_mil import SparseMIL

__all__ = [
    "ELDB",
    "EMDD",
    "HKMIL",
    "IDD",
    "BagMean",
    "BagSVM",
    "CitationKNN",
    "DiverseDensity",
    "InstanceSVM",
    "SparseMIL",
]
