"""Fitted learners as plain NumPy."""

from fieldsense.scorers.expansion import KernelScorer, OneVsOneScorer
from fieldsense.scorers.kernels import Kernel
from fieldsense.scorers.neighbours import NeighbourScorer, PrototypeScorer
from fieldsense.scorers.network import BoostedScorer, NetworkScorer
from fieldsense.scorers.scorer import LinearScorer, PaddedScorer, Scorer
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
