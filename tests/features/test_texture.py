import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.stats import entropy
from skimage.feature import graycomatrix, graycoprops

from fieldsense import parts
from fieldsense.features.gain_free import GainFreeTexture
from fieldsense.features.texture import CANDIDATE_NAMES, SelectedHaralick, Texture, select_by_loadings
from fieldsense.features.texture.cooccurrence import HARALICK_NAMES, haralick_measures, pair_shares, quantised
from fieldsense.media.image.decoding import read_picture
from fieldsense.media.signals import Picture
from fieldsense.model.registry import PART_MODULES

EXTRACTORS = [Texture(), Texture(tile=None), SelectedHaralick(), GainFreeTexture()]


def dark_noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(40, 57, shape) / np.float32(255)


def matrices(levels):
    return graycomatrix(levels, [1], np.arange(4) * np.pi / 4, levels=16, symmetric=True, normed=True)


@pytest.mark.parametrize("shape", [(12, 12), (61, 90)])
def test_six_features_equal_scikit_images(shape):
    grey = np.random.default_rng(0).random(shape).cumsum(axis=1).astype(np.float32) / 100
    expected = []
    for y in range(0, shape[0] - 11, 12):
        for x in range(0, shape[1] - 11, 12):
            tile = grey[y : y + 12, x : x + 12]
            matrix = matrices(quantised(tile[None])[0])
            found = [
                graycoprops(matrix, name).mean() for name in ("contrast", "correlation", "ASM", "entropy")
            ]
            expected.append([tile.mean(), tile.std(), *found])
    assert_allclose(Texture().extract(Picture(grey)), expected, rtol=1e-4)


def test_the_other_haralick_measures_follow_their_definitions():
    levels = quantised(dark_noise(1, 30, 30).cumsum(axis=1) % 1)
    i, j = np.mgrid[:16, :16]
    expected = []
    for p in np.moveaxis(matrices(levels[0])[:, :, 0], -1, 0):
        independent = np.outer(p.sum(axis=1), p.sum(axis=0)).ravel()
        information = entropy(independent) - entropy(p.ravel())
        expected.append(
            {
                "homogeneity": (p / (1 + (i - j) ** 2)).sum(),
                "variance": (p * i**2).sum() - (p * i).sum() ** 2,
                "sum_average": (p * (i + j)).sum(),
                "sum_variance": (p * (i + j) ** 2).sum() - (p * (i + j)).sum() ** 2,
                "sum_entropy": entropy(np.bincount((i + j).ravel(), p.ravel())),
                "difference_variance": (p * (i - j) ** 2).sum() - (p * abs(i - j)).sum() ** 2,
                "difference_entropy": entropy(np.bincount(abs(i - j).ravel(), p.ravel())),
                "information_1": -information / entropy(p.sum(axis=0)),
                "information_2": np.sqrt(1 - np.exp(-2 * information)),
            }
        )
    means = [np.mean([each[name] for each in expected]) for name in HARALICK_NAMES[4:]]
    assert_allclose(haralick_measures(pair_shares(levels))[0, 4:], means, rtol=1e-4)


def test_a_narrow_range_of_grey_fills_every_level_at_any_gain():
    tiles = dark_noise(20, 12, 12)
    assert_array_equal(np.unique(quantised(tiles)), range(16))
    assert_array_equal(quantised(tiles * np.float32(1.37)), quantised(tiles))


def test_noise_has_no_correlation():
    assert abs(Texture(tile=None).extract(Picture(dark_noise(100, 100)))[0, 3]) < 0.02


def test_a_flat_tile_has_the_documented_values():
    flat = Picture(np.full((12, 12), 0.5, np.float32))
    assert_allclose(Texture().extract(flat), [[0.5, 0, 0, 1, 1, 0]], atol=1e-6)
    assert np.isfinite(SelectedHaralick().extract(flat)).all()


def test_a_huge_picture_gives_bounded_rows_from_all_over():
    y, x = np.mgrid[:3072, :3072]
    quadrants = (2 * (y // 1536) + x // 1536).astype(np.float32)
    means = Texture().extract(Picture(quadrants))[:, 0]
    assert_allclose(np.bincount(means.astype(int)), [64] * 4, atol=3)


def test_tiles_in_a_hole_are_left_out():
    grey = dark_noise(24, 48)
    rows = Texture().extract(Picture(grey, np.tile(np.arange(48) < 24, (24, 1))))
    assert_allclose(
        np.unique(rows, axis=0), np.unique(Texture().extract(Picture(grey[:, :24])), axis=0), 1e-5
    )


@pytest.mark.parametrize("extractor", EXTRACTORS)
class TestEveryTileExtractor:
    @pytest.mark.parametrize("form", ["PNG", "TIFF"])
    def test_16_bits_give_the_8_bit_answer(self, extractor, form):
        values = np.rint(dark_noise(48, 48) * 255).astype(np.uint8)
        answers = []
        for pixels in (values, values.astype(np.uint16) * 257):
            file = io.BytesIO()
            Image.fromarray(pixels).save(file, form)
            answers.append(extractor.extract(read_picture(file.getvalue())))
        assert_allclose(*answers, atol=1e-6)

    def test_a_batch_gives_each_tiles_own_rows_whatever_the_holes_hold(self, extractor):
        tiles = dark_noise(40, 64, 60)
        present = np.ones(tiles.shape, bool)
        present[3, :30] = present[38, 10:17, 5:50] = False
        tiles[~present] = np.nan
        alone = [extractor.extract(Picture(*each)) for each in zip(tiles, present, strict=True)]
        assert_allclose(extractor.extract_tiles(tiles, present), alone, atol=1e-4)

    def test_a_picture_that_is_all_hole_gives_no_rows(self, extractor):
        assert len(extractor.extract(Picture(dark_noise(30, 30), np.zeros((30, 30), bool)))) == 0

    @pytest.mark.parametrize("shape", [(12, 12), (13, 30_000), (30_000, 12)])
    def test_extreme_shapes_give_finite_rows(self, extractor, shape):
        rows = extractor.extract(Picture(dark_noise(*shape)))
        assert 1 <= len(rows) <= 256
        assert rows.dtype == np.float32
        assert np.isfinite(rows).all()


def test_selection_takes_one_column_of_each_redundant_family():
    rng = np.random.default_rng(0)
    families = np.array([0, 0, 0, 0, 1, 1, 1, 2, 2])
    rows = rng.normal(size=(500, 3))[:, families] + rng.normal(0, 0.05, (500, 9))
    assert list(families[select_by_loadings(rows * np.logspace(0, 4, 9), 3)]) == [0, 1, 2]


def test_a_fitted_selection_keeps_six_named_columns_through_storage():
    pictures = [Picture(dark_noise(60, 60, seed=seed)) for seed in range(4)]
    fitted = parts.rebuild(*parts.flatten(SelectedHaralick().fitted(pictures, 0)), PART_MODULES)
    columns = [CANDIDATE_NAMES.index(name) for name in fitted.selected]
    assert len(set(columns)) == 6
    assert_array_equal(fitted.extract(pictures[0]), SelectedHaralick().extract(pictures[0])[:, columns])
