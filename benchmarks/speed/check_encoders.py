"""The encoders against transformers on torch, and an emotion clip against openSMILE, on one thread.

`encoders` runs this in the environment that has them. Rows go to standard output as JSON, one a line.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import opensmile
import torch
from transformers import Dinov2Model, WhisperFeatureExtractor, WhisperModel

import fieldsense
from benchmarks.speed.timing import OURS, Race, cpu, in_turn
from fieldsense.arrays import Floats
from fieldsense.features.backbones import dinov2, whisper
from fieldsense.features.backbones.checkpoints import DINOV2, WHISPER
from fieldsense.features.backbones.encoder import Encoder
from fieldsense.features.leaf import Leaf, in_whole_patches
from fieldsense.features.voice import Voice
from fieldsense.media.audio.decoding import read_audio
from fieldsense.media.image.decoding import read_picture
from fieldsense.media.signals import Audio

_ROUNDS = 7
_MOST_FLOAT_ERROR = 1e-3
_LEAST_COSINE = 0.98


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("photo", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    audio = read_audio(arguments.speech, rate=whisper.RATE)
    with torch.inference_mode():
        for row in (
            check_emotion(audio, arguments.speech),
            *check_whisper(audio),
            check_dinov2(arguments.photo),
        ):
            print(json.dumps(asdict(row)))


def check_emotion(audio: Audio, path: Path) -> Race:
    """Our whole answer from the file, against features alone from samples that are already at 16 kHz."""
    model = fieldsense.load("emotion")
    smile = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)
    work = f"an emotion clip of {audio.duration_s:g} s"
    return race(work, 1, lambda: model.predict(path), lambda: smile(audio.samples, audio.rate), "openSMILE")


def check_whisper(audio: Audio) -> Iterator[Race]:
    front_end = WhisperFeatureExtractor()
    peer = WhisperModel.from_pretrained(WHISPER.repository, revision=WHISPER.revision).encoder
    encoder = Encoder(WHISPER, Voice().layers)

    def our_input() -> Floats:
        return whisper.encoder_input(whisper.mel_powers(audio.samples))

    def their_input(padding: str) -> torch.Tensor:
        made = front_end(audio.samples, sampling_rate=audio.rate, padding=padding, return_tensors="pt")
        return made.input_features

    mel = their_input("longest")
    error = np.abs(our_input() - mel[0].numpy()).max()
    print(f"whisper log-mel: largest error {error:.1e}", file=sys.stderr)
    assert error < _MOST_FLOAT_ERROR

    def cut_peer() -> None:
        # Its own forward pass insists on 30 s.
        x = torch.nn.functional.gelu(peer.conv2(torch.nn.functional.gelu(peer.conv1(mel)))).transpose(1, 2)
        x = x + peer.embed_positions.weight[: x.shape[1]]
        for layer in peer.layers[: encoder.layers]:
            x = layer(x, None)

    neurons: list[Floats] = []
    hooks = [
        layer.fc2.register_forward_pre_hook(lambda _, inputs: neurons.append(inputs[0][0].numpy()))
        for layer in peer.layers
    ]
    cut_peer()
    for hook in hooks:
        hook.remove()
    inputs = our_input()
    compare(encoder, inputs, neurons)
    yield race("Whisper, same layers and length", 1.5, lambda: encoder.run(inputs), cut_peer)
    yield race(
        "Whisper, as normally called",
        10,
        lambda: encoder.run(our_input()),
        lambda: peer(their_input("max_length")),
    )


def check_dinov2(photo: Path) -> Race:
    peer = Dinov2Model.from_pretrained(DINOV2.repository, revision=DINOV2.revision)
    encoder = Encoder(DINOV2, 12)
    inputs = dinov2.encoder_input(in_whole_patches(read_picture(photo, short_side=224), Leaf().grid))
    pixels = torch.from_numpy(inputs[None])
    states = peer(pixels, output_hidden_states=True).hidden_states[1:]
    compare(encoder, inputs, [peer.layernorm(state)[0].numpy() for state in states])
    return race(
        f"DINOv2 on {inputs.shape[2]} x {inputs.shape[1]}",
        1.5,
        lambda: encoder.run(inputs),
        lambda: peer(pixels),
    )


def compare(encoder: Encoder, inputs: Floats, expected: Sequence[Floats]) -> None:
    wanted = np.array(expected)
    exact = np.array(Encoder(encoder.checkpoint, encoder.layers, quantised=False).run(inputs))
    rounded = np.array(encoder.run(inputs))
    error = np.abs(exact - wanted).max() / np.abs(wanted).max()
    tokens, means = (
        _cosines(rounded, wanted).mean(axis=1),
        _cosines(rounded.mean(axis=1), wanted.mean(axis=1)),
    )
    print(
        f"{encoder.checkpoint.name}: float32 differs by at most {error:.1e} of the peak; in int8's worst "
        f"layer, the cosine is {tokens.min():.4f} a token and {means.min():.4f} after pooling",
        file=sys.stderr,
    )
    assert error < _MOST_FLOAT_ERROR
    assert tokens.min() > _LEAST_COSINE


def race(
    work: str,
    target: float,
    ours: Callable[[], object],
    theirs: Callable[[], object],
    peer: str = "transformers",
) -> Race:
    return Race(f"{work}; CPU", in_turn({OURS: cpu(ours), peer: cpu(theirs)}, _ROUNDS), target)


def _cosines(first: Floats, second: Floats) -> Floats:
    return (first * second).sum(axis=-1) / np.linalg.norm(first, axis=-1) / np.linalg.norm(second, axis=-1)


if __name__ == "__main__":
    main()
