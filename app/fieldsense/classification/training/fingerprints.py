"""Recognise copies of a signal: exact ones by a hash, re-encoded or resized ones by a thumbnail."""

import hashlib
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from fieldsense.arrays import Floats, Integers
from fieldsense.features.spectrum import magnitudes
from fieldsense.media.signals import Audio
from fieldsense.model.frontend import Signal

_CELLS = 32
_NEAR_CORRELATION = 0.95
_BLOCK = 1024


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    thumbnail: Floats
    extent: float
    """A recording's seconds, or a picture's shorter side in pixels."""

    @property
    def short_hash(self) -> int:
        return int(self.digest[:12], 16)


def fingerprint(signal: Signal) -> Fingerprint:
    if isinstance(signal, Audio):
        values = signal.samples
        padded = np.pad(values, (0, max(0, 512 - len(values))))
        # Only up to 4 kHz, which every codec and rate keeps.
        power = _shrunk(magnitudes(padded, n_fft=512, hop=512)[:, : 4000 * 512 // signal.rate] ** 2)
        cells = np.log(power + 1e-3 * power.mean() + 1e-20)
    else:
        values = signal.pixels if signal.present is None else signal.rgb()
        cells = _shrunk(signal.grey())
    # Only the fine detail: the broad shape is shared by a whole class.
    detail = (cells - ndimage.uniform_filter(cells, 3)).ravel()
    hasher = hashlib.sha256(str(values.shape).encode())
    hasher.update(np.ascontiguousarray(values).data)
    thumbnail = (detail / (np.linalg.norm(detail) + 1e-12)).astype(np.float32)
    return Fingerprint(
        hasher.hexdigest(),
        thumbnail,
        signal.duration_s if isinstance(signal, Audio) else min(values.shape[:2]),
    )


def near_duplicates(prints: list[Fingerprint]) -> Integers:
    """Pairs of indices, shape (pairs, 2): each signal with its closest earlier near-copy."""
    thumbnails = np.array([each.thumbnail for each in prints])
    pairs = []
    for start in range(0, len(prints), _BLOCK):
        earlier = np.tril(thumbnails[start : start + _BLOCK] @ thumbnails[: start + _BLOCK].T, start - 1)
        rows = np.flatnonzero(earlier.max(axis=1) > _NEAR_CORRELATION)
        pairs.append(np.column_stack([earlier[rows].argmax(axis=1), rows + start]))
    return np.concatenate(pairs)


def _shrunk(plane: Floats) -> Floats:
    for axis in (0, 1):
        edges = np.linspace(0, plane.shape[axis], _CELLS + 1).astype(int)
        counts = np.expand_dims(np.maximum(np.diff(edges), 1), 1 - axis)
        plane = np.add.reduceat(plane, edges[:-1], axis=axis) / counts
    return plane
