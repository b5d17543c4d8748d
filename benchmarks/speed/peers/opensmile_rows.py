"""ComParE features for the files that standard input lists, saved to the NumPy file that is named."""

import sys

import numpy as np
import opensmile

from fieldsense.media.audio.decoding import read_audio

RATE = 16_000

smile = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)
rows = [smile(read_audio(path, rate=RATE).samples, RATE).ravel() for path in sys.stdin.read().splitlines()]
np.save(sys.argv[1], rows)
