"""Fitted learners as plain NumPy. Importing this package lets a model file name any of them."""

from fieldsense.scorers.boosted import BoostedScorer
from fieldsense.scorers.expansion import KernelScorer
from fieldsense.scorers.kernels import Kernel
from fieldsense.scorers.linear import LinearScorer
from fieldsense.scorers.neighbours import NeighbourScorer, PrototypeScorer
from fieldsense.scorers.network import NetworkScorer
from fieldsense.scorers.one_vs_one import OneVsOneScorer
from fieldsense.scorers.padded import PaddedScorer
from fieldsense.scorers.scorer import Scorer
from fieldsense.scorers.synergetic import SynergeticScorer

__all__ = [
    "BoostedScorer",
    "Kernel",
    "KernelScorer",
    "LinearScorer",
    "NeighbourScorer",
    "NetworkScorer",
    "OneVsOneScorer",
    "PaddedScorer",
    "PrototypeScorer",
    "Scorer",
    "SynergeticScorer",
]
