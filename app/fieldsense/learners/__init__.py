"""scikit-learn estimators for the published methods. Each predicts through its plain NumPy `scorer_`."""

from fieldsense.learners.elm import ELMAdaBoostClassifier, ELMClassifier
from fieldsense.learners.kernel_cv import KernelELMClassifierCV
from fieldsense.learners.kernel_machines import KernelELMClassifier, LSSVMClassifier, LSSVMRegressor
from fieldsense.learners.lvq import LVQClassifier
from fieldsense.learners.rbf_network import RBFNetworkClassifier, RBFNetworkRegressor
from fieldsense.learners.synergetic import SynergeticClassifier

__all__ = [
    "ELMAdaBoostClassifier",
    "ELMClassifier",
    "KernelELMClassifier",
    "KernelELMClassifierCV",
    "LSSVMClassifier",
    "LSSVMRegressor",
    "LVQClassifier",
    "RBFNetworkClassifier",
    "RBFNetworkRegressor",
    "SynergeticClassifier",
]
