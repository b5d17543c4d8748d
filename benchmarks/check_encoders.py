"""The encoders against transformers on torch, and an emotion clip against openSMILE, on one thread.

Run it in an environment of its own, with fieldsense, torch, transformers and opensmile installed:
`OMP_NUM_THREADS=1 python -m benchmarks.check_encoders SPEECH_FILE PHOTO`.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import opensmile
import torch
from transformers import Dinov2Model, WhisperFeatureExtractor, WhisperModel

from fieldsense.arrays import Floats
from fieldsense.features.backbones import dinov2, whisper
from fieldsense.features.backbones.checkpoints import DINOV2, WHISPER
from fieldsense.features.backbones.encoder import Encoder
from fieldsense.features.leaf import Leaf, in_whole_patches
from fieldsense.features.voice import Voice
from fieldsense.media.audio import read_audio
from fieldsense.media.picture import read_picture
from fieldsense.media.signals import Audio

_ROUNDS = 9
_MOST_FLOAT_ERROR = 1e-3
_LEAST_COSINE = 0.98


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    parser.add_argument("photo", type=Path)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    audio = read_audio(arguments.speech, rate=whisper.RATE)
    print(f"{audio.duration_s:.1f} s of speech")
    with torch.inference_mode():
        check_whisper(audio)
        check_dinov2(arguments.photo)
    smile = opensmile.Smile(opensmile.FeatureSet.ComParE_2016, opensmile.FeatureLevel.Functionals)
    # openSMILE converts to 16 bits, where an overshoot would wrap round.
    samples = audio.samples.clip(-0.999, 0.999)
    race("emotion features, ComParE", lambda: Voice().extract(audio), lambda: smile(samples, audio.rate))


def check_whisper(audio: Audio) -> None:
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
    print(f"whisper log-mel: largest error {error:.1e}")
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
    race("whisper, same layers and length", lambda: encoder.run(inputs), cut_peer)
    race(
        "whisper, as normally called",
        lambda: encoder.run(our_input()),
        lambda: peer(their_input("max_length")),
    )


def check_dinov2(photo: Path) -> None:
    peer = Dinov2Model.from_pretrained(DINOV2.repository, revision=DINOV2.revision)
    encoder = Encoder(DINOV2, 12)
    inputs = dinov2.encoder_input(in_whole_patches(read_picture(photo, short_side=224), Leaf().grid))
    pixels = torch.from_numpy(inputs[None])
    states = peer(pixels, output_hidden_states=True).hidden_states[1:]
    compare(encoder, inputs, [peer.layernorm(state)[0].numpy() for state in states])
    race(
        f"dinov2 on {inputs.shape[2]} x {inputs.shape[1]}", lambda: encoder.run(inputs), lambda: peer(pixels)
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
        f"layer, the cosine is {tokens.min():.4f} a token and {means.min():.4f} after pooling"
    )
    assert error < _MOST_FLOAT_ERROR
    assert tokens.min() > _LEAST_COSINE


def race(name: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    """Median CPU time of calls made in turn."""
    seconds = [[_cpu_seconds(call) for call in (ours, theirs)] for _ in range(_ROUNDS)]
    own, other = 1000 * np.median(seconds, axis=0)
    print(f"{name}: {own:.1f} ms against {other:.1f} ms, {other / own:.1f}x")


def _cpu_seconds(call: Callable[[], object]) -> float:
    started = time.process_time()
    call()
    return time.process_time() - started


def _cosines(first: Floats, second: Floats) -> Floats:
    return (first * second).sum(axis=-1) / np.linalg.norm(first, axis=-1) / np.linalg.norm(second, axis=-1)


if __name__ == "__main__":
    main()
