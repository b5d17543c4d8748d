"""One vector for each window of a recording, each tile of a mosaic, or a photo, by a model's features."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from fieldsense.arrays import Floats
from fieldsense.birdnet.extractors import BirdnetEmbedding
from fieldsense.birdnet.network import BATCH, RATE, WINDOW_S, run_network
from fieldsense.birdnet.predictor import Birdnet
from fieldsense.cancellation import check_abandoned
from fieldsense.classification.classifier import Classifier
from fieldsense.errors import InputError, UsageError
from fieldsense.features.extractor import AudioExtractor
from fieldsense.features.tiles import TileExtractor
from fieldsense.media.audio.windows import Windowing
from fieldsense.media.limits import DEFAULT_LIMITS, Limits
from fieldsense.media.raster.base import Raster, as_pictures, windows
from fieldsense.media.signals import Audio, Picture
from fieldsense.media.source import Source, opened
from fieldsense.model.frontend import BLANK_CONTRAST, Frontend, is_featureless
from fieldsense.model.model import Model

WIDTH = 1024
"""The most numbers in a vector."""
# A call is brief, and shares a whole window with other birds. Other sounds last.
_WINDOWS_FOR_CALLS = 3
_LARGEST_TILE = 64
_TILES_ACROSS = 64
_LEAST_PRESENT_SHARE = 0.5
_MOST_EXAMPLE_WINDOWS = 200


class Index(NamedTuple):
    regions: Floats
    """(n, 2) of start and end seconds, (n, 4) of x0, y0, x1, y1 pixels, or (1, 0) for a whole picture."""
    vectors: Floats
    """Shape (n, features), float32."""


def frontend_of(model: Model) -> Frontend:
    """Raises UsageError for a model that has no features of sounds or pictures."""
    if not isinstance(model.predictor, Classifier | Birdnet):
        raise UsageError(f"the model {model.name} cannot search: use a model of sounds, sonar or photos")
    return model.predictor.frontend


def window_s(model: Model) -> float:
    """How long the windows of a sound model's index are."""
    windowing = frontend_of(model).windowing
    assert windowing is not None
    return windowing.length_s / (_WINDOWS_FOR_CALLS if model.card["domain"] == "birdsong" else 1)


def index_file(model: Model, source: Source, limits: Limits = DEFAULT_LIMITS) -> Index:
    """The regions of a file that are not silent or blank, in order and without overlap, and their vectors."""
    extractor = frontend_of(model).extractor
    if isinstance(extractor, AudioExtractor):
        return _index_sound(model, _windows(model, source, limits))
    if isinstance(extractor, TileExtractor):
        with _raster(source, limits) as raster:
            return _index_tiles(model, raster, (0, 0, raster.width, raster.height))
    return _index_photo(model, source, None, limits)


def example_vectors(
    model: Model, source: Source, region: Sequence[float] | None = None, limits: Limits = DEFAULT_LIMITS
) -> Floats:
    """What to search for, shape (k, features): a whole file, its (start, end), or its (x0, y0, x1, y1)."""
    extractor = frontend_of(model).extractor
    if isinstance(extractor, AudioExtractor):
        pieces = _marked(model, source, *region, limits=limits) if region else _windows(model, source, limits)
        vectors = _index_sound(model, islice(pieces, _MOST_EXAMPLE_WINDOWS)).vectors
    elif isinstance(extractor, TileExtractor):
        with _raster(source, limits) as raster:
            side = extractor.smallest_side
            vectors = _index_tiles(model, raster, _within(region, *raster.shape, least=side)).vectors
    else:
        vectors = _index_photo(model, source, region, limits).vectors
    if not len(vectors):
        raise InputError("the example is silent or blank, so there is nothing to search for", "no_data")
    return vectors


def _windows(
    model: Model, source: Source, limits: Limits, wanted_from_s: float = 0
) -> Iterator[tuple[int, Audio]]:
    from fieldsense.media.audio.decoding import decoded, open_track

    frontend, length = frontend_of(model), window_s(model)
    assert isinstance(frontend.extractor, AudioExtractor)
    rate = frontend.extractor.rate
    with opened(source) as file, open_track(file, limits, wanted_from_s=wanted_from_s) as track:
        for start, window in Windowing(length_s=length, hop_s=length).cut(decoded(track, rate=rate), rate):
            frontend.checked(window)
            yield round(track.skipped_s * rate) + start, window


def _marked(model: Model, source: Source, *span: float, limits: Limits) -> Iterator[tuple[int, Audio]]:
    """The marked sound in windows of the index's length, and once more with its surroundings."""
    frontend, (start, end) = frontend_of(model), span
    assert frontend.windowing is not None
    lengths = sorted({window_s(model), frontend.windowing.length_s})
    end = min(end, start + _MOST_EXAMPLE_WINDOWS * lengths[0])
    near, reached = [], 0.0
    for at, window in _windows(model, source, limits, max(0, start - lengths[-1])):
        if at / window.rate > end + lengths[-1]:
            break
        if (reached := at / window.rate + window.duration_s) > start - lengths[-1]:
            near.append((at, window))
    if start >= reached:
        raise UsageError(f"the example starts at {start:g} s, and the recording ends at {reached:.1f} s")
    first, rate = near[0][0], near[0][1].rate
    samples = np.empty(near[-1][0] + len(near[-1][1].samples) - first, np.float32)
    for at, window in near:
        samples[at - first : at - first + len(window.samples)] = window.samples
    end = min(end, reached)
    for length in (each for each in lengths if each == lengths[0] or each > end - start):
        size = min(len(samples), round(max(length, end - start) * rate))
        begin = int(np.clip(round((start + end) / 2 * rate) - first - size // 2, 0, len(samples) - size))
        yield from Windowing(length_s=length, hop_s=length).cut([samples[begin : begin + size]], rate)


def _index_sound(model: Model, pieces: Iterator[tuple[int, Audio]]) -> Index:
    extractor = frontend_of(model).extractor
    sounding = (piece for piece in pieces if not is_featureless(piece[1]))
    regions, vectors = [], []
    while batch := list(islice(sounding, BATCH)):
        check_abandoned()
        if isinstance(extractor, BirdnetEmbedding):
            # Repeated to fill the network's window, since it was not trained on digital silence.
            filled = [np.resize(window.samples, WINDOW_S * RATE) for _, window in batch]
            roots = np.sqrt(run_network(filled).embeddings)
            found = list(roots / np.linalg.norm(roots, axis=1, keepdims=True))
        else:
            found = [_vector(model, extractor.extract(window)) for _, window in batch]
        for (at, window), vector in zip(batch, found, strict=True):
            if len(vector):
                regions.append((at / window.rate, at / window.rate + window.duration_s))
                vectors.append(vector)
    return _stacked(regions, vectors, 2)


@contextmanager
def _raster(source: Source, limits: Limits) -> Iterator[Raster]:
    from fieldsense.seabed.maps.scan import open_seabed

    with open_seabed([source], limits=limits) as (raster, _):
        yield raster


def _index_tiles(model: Model, raster: Raster, box: tuple[int, int, int, int]) -> Index:
    """A box about as large as the training pictures is one tile, and a larger one is cut into tiles."""
    frontend, (left, top, right, bottom) = frontend_of(model), box
    assert isinstance(frontend.extractor, TileExtractor)
    trained_on = model.card.get("data", {}).get("picture_side") or _LARGEST_TILE
    height, width = bottom - top, right - left
    frontend.checked(Picture(np.broadcast_to(np.float32(0), (height, width))))
    whole = max(height, width) <= 1.25 * trained_on
    tall, wide = (height, width) if whole else (min(trained_on, _LARGEST_TILE, height, width),) * 2
    regions, vectors = [], []
    for rows, columns in windows((height // tall * tall, width // wide * wide), (tall, _TILES_ACROSS * wide)):
        check_abandoned()
        x, y = left + columns.start, top + rows.start
        grey, present = raster.read(slice(y, y + tall), slice(x, left + columns.stop))
        masks = (
            (np.ones(grey.shape, bool) if present is None else present).reshape(tall, -1, wide).swapaxes(0, 1)
        )
        tiles = as_pictures(grey.reshape(tall, -1, wide).swapaxes(0, 1), masks)
        usable = np.ptp(tiles, axis=(1, 2)) > BLANK_CONTRAST * tiles.max(axis=(1, 2))
        if len(kept := np.flatnonzero(usable & (masks.mean(axis=(1, 2)) >= _LEAST_PRESENT_SHARE))):
            regions += [(x + at * wide, y, x + (at + 1) * wide, y + tall) for at in kept.tolist()]
            vectors += [
                _vector(model, each) for each in frontend.extractor.extract_tiles(tiles[kept], masks[kept])
            ]
    return _stacked([()] * len(vectors), vectors, 0) if whole else _stacked(regions, vectors, 4)


def _index_photo(model: Model, source: Source, box: Sequence[float] | None, limits: Limits) -> Index:
    from fieldsense.media.image.decoding import read_picture

    frontend = frontend_of(model)
    if box:
        pixels = read_picture(source, limits=limits).pixels
        left, top, right, bottom = _within(box, *pixels.shape[:2], least=1)
        picture = frontend.checked(Picture(pixels[top:bottom, left:right]))
    else:
        picture = frontend.read(source, limits)
    vectors = [_vector(model, rows) for rows in frontend.extract(picture)]
    return _stacked([()] * len(vectors), vectors, 0)


def _within(box: Sequence[float] | None, height: int, width: int, *, least: int) -> tuple[int, int, int, int]:
    """The part of a box that is in the image, widened to `least` pixels each way where there is room."""
    left, top, right, bottom = box or (0, 0, width, height)
    if left >= width or top >= height or right <= 0 or bottom <= 0:
        raise UsageError(f"the box lies outside the image, which is {width} x {height} pixels")
    left, top = max(0, min(int(left), width - least)), max(0, min(int(top), height - least))
    return (
        left,
        top,
        min(width, max(round(right), left + least)),
        min(height, max(round(bottom), top + least)),
    )


def _vector(model: Model, rows: Floats) -> Floats:
    """The mean of a region's rows, on the model's scale. It is empty if there are none."""
    if not len(rows):
        return np.empty(0, np.float32)
    # Its principal components are left out: they describe what it was taught, and a search is for the rest.
    if isinstance(model.predictor, Classifier) and (projection := model.predictor.projection):
        rows = (rows - projection.centre) * projection.scale
    vector: Floats = rows.mean(axis=0)
    if len(vector) <= WIDTH:
        return vector
    # A count sketch, which keeps cosines. The signs come from a hash, so that stored vectors stay valid.
    signs = _signs(len(vector))
    return np.asarray(np.pad(vector * signs, (0, -len(vector) % WIDTH)).reshape(-1, WIDTH).sum(axis=0))


@cache
def _signs(count: int) -> Floats:
    bits = np.frombuffer(hashlib.shake_128(b"fieldsense").digest(count), np.uint8) & 1
    return 2 * bits.astype(np.float32) - 1


def _stacked(regions: Sequence[Sequence[float]], vectors: Sequence[Floats], columns: int) -> Index:
    if not vectors:
        return Index(np.empty((0, columns)), np.empty((0, 0), np.float32))
    return Index(np.array(regions, np.float64).reshape(len(vectors), columns), np.array(vectors, np.float32))
