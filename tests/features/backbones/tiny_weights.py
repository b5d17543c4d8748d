"""Small random checkpoints, and both networks in plain NumPy to check the graphs against."""

import numpy as np
from scipy.special import erf, softmax

WIDTH, HIDDEN, LAYERS, POSITIONS = 128, 96, 3, 5


def _layers(shapes):
    rng = np.random.default_rng(0)
    tensors = {}
    for name, shape in shapes.items():
        weight = rng.normal(len(shape) == 1, 0.2 if len(shape) == 1 else np.prod(shape[1:]) ** -0.5, shape)
        tensors |= {f"{name}.weight": weight, f"{name}.bias": rng.normal(0, 0.2, shape[0])}
    return tensors


def _block_shapes(prefix, norms, projections, mlp):
    shapes = dict.fromkeys(norms, (WIDTH,)) | dict.fromkeys(projections, (WIDTH, WIDTH))
    shapes |= {mlp[0]: (HIDDEN, WIDTH), mlp[1]: (WIDTH, HIDDEN)}
    return {f"{prefix}.{index}.{name}": shape for index in range(LAYERS) for name, shape in shapes.items()}


_WHISPER = (
    ("self_attn_layer_norm", "final_layer_norm"),
    tuple(f"self_attn.{name}_proj" for name in ("q", "k", "v", "out")),
    ("fc1", "fc2"),
)
_DINOV2 = (
    ("norm1", "norm2"),
    (*(f"attention.attention.{name}" for name in ("query", "key", "value")), "attention.output.dense"),
    ("mlp.fc1", "mlp.fc2"),
)


def whisper_tensors():
    stem = {"model.encoder.conv1": (WIDTH, 80, 3), "model.encoder.conv2": (WIDTH, WIDTH, 3)}
    tensors = _layers(stem | _block_shapes("model.encoder.layers", *_WHISPER))
    tensors["model.encoder.embed_positions.weight"] = np.random.default_rng(1).normal(size=(50, WIDTH))
    return {name: value.astype(np.float32) for name, value in tensors.items() if "k_proj.bias" not in name}


def dinov2_tensors():
    stem = {"embeddings.patch_embeddings.projection": (WIDTH, 3, 14, 14), "layernorm": (WIDTH,)}
    tensors = _layers(stem | _block_shapes("encoder.layer", *_DINOV2))
    rng = np.random.default_rng(1)
    tensors["embeddings.cls_token"] = rng.normal(size=(1, 1, WIDTH))
    tensors["embeddings.position_embeddings"] = rng.normal(size=(1, 1 + POSITIONS**2, WIDTH))
    for index in range(LAYERS):
        for scale in (1, 2):
            tensors[f"encoder.layer.{index}.layer_scale{scale}.lambda1"] = rng.normal(size=WIDTH)
    return {name: value.astype(np.float32) for name, value in tensors.items()}


def whisper_reference(tensors, mel):
    x = mel
    for name, stride in (("model.encoder.conv1", 1), ("model.encoder.conv2", 2)):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((0, 0), (1, 1))), 3, axis=1)
        x = np.einsum("oik,itk->ot", tensors[f"{name}.weight"], windows[:, ::stride])
        x = _gelu(x + tensors[f"{name}.bias"][:, None])
    x = x.T + tensors["model.encoder.embed_positions.weight"][: x.shape[1]]
    for index in range(LAYERS):
        x, neurons = _block(tensors, x, f"model.encoder.layers.{index}", _WHISPER)
        yield neurons


def dinov2_reference(tensors, pixels):
    rows, columns = pixels.shape[1] // 14, pixels.shape[2] // 14
    stem, positions = "embeddings.patch_embeddings.projection", tensors["embeddings.position_embeddings"][0]
    x = np.einsum("ocij,crisj->rso", tensors[f"{stem}.weight"], pixels.reshape(3, rows, 14, columns, 14))
    table = positions[1:].reshape(POSITIONS, POSITIONS, WIDTH)
    x = x + tensors[f"{stem}.bias"] + np.einsum("ra,sb,abo->rso", _cubic(rows), _cubic(columns), table)
    x = np.vstack([tensors["embeddings.cls_token"][0] + positions[0], x.reshape(-1, WIDTH)])
    for index in range(LAYERS):
        x, _ = _block(tensors, x, f"encoder.layer.{index}", _DINOV2)
        yield _norm(tensors, x, "layernorm")


def _cubic(size):
    """Keys' cubic convolution with a = -0.75, on pixel centres, with the edges repeated."""
    matrix = np.zeros((size, POSITIONS))
    for row in range(size):
        centre = (row + 0.5) * POSITIONS / size - 0.5
        for tap in range(int(np.floor(centre)) - 1, int(np.floor(centre)) + 3):
            d = abs(tap - centre)
            weight = 1.25 * d**3 - 2.25 * d**2 + 1 if d <= 1 else -0.75 * (d**3 - 5 * d**2 + 8 * d - 4)
            matrix[row, np.clip(tap, 0, POSITIONS - 1)] += weight
    return matrix


def _block(tensors, x, prefix, names):
    norms, projections, mlp = names

    def linear(x, name):
        return x @ tensors[f"{prefix}.{name}.weight"].T + tensors.get(f"{prefix}.{name}.bias", 0)

    normed = _norm(tensors, x, f"{prefix}.{norms[0]}")
    q, k, v = (linear(normed, name).reshape(len(x), -1, 64) for name in projections[:3])
    mixed = np.einsum("hts,shd->thd", softmax(np.einsum("thd,shd->hts", q, k) / 8, axis=-1), v)
    x = x + tensors.get(f"{prefix}.layer_scale1.lambda1", 1) * linear(mixed.reshape(x.shape), projections[3])
    neurons = _gelu(linear(_norm(tensors, x, f"{prefix}.{norms[1]}"), mlp[0]))
    return x + tensors.get(f"{prefix}.layer_scale2.lambda1", 1) * linear(neurons, mlp[1]), neurons


def _norm(tensors, x, name):
    standard = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    return standard * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]


def _gelu(x):
    return x * (1 + erf(x / np.sqrt(2))) / 2
