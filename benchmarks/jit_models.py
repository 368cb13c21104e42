"""The classroom's models, as gradwire's layers and as JAX's and PyTorch's users write them.

The peers take the parameters as a list of arrays, in the order of `model.parameters()`.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gradwire import autograd as ag
from gradwire import nn

LETTERS, WIDTH, HEADS, TOKENS = 27, 16, 4, 8


@dataclass
class Workload:
    title: str
    target: float
    model: nn.Module
    loss: Any
    X: np.ndarray
    y: np.ndarray
    in_jax: list  # each way of writing (parameters, X) -> outputs that could be the fastest
    in_torch: Any

    def __post_init__(self):
        self.arrays = [np.array(p.data) for p in self.model.parameters()]
        self.theta = np.concatenate(self.arrays, None)

    def example(self):
        """The loss of one row, and its parameters."""
        model, loss = self.model, self.loss
        return (lambda x, y: loss(model(x[None]), ag.stack([y]))), model.parameters()


def dense_in_jax(p, x, activation):
    for k in range(0, len(p), 2):
        x = (activation(x) if k else x) @ p[k].T + p[k + 1]
    return x


def dense_in_torch(p, x, activation):
    from torch.nn.functional import linear

    for k in range(0, len(p), 2):
        x = linear(activation(x) if k else x, p[k], p[k + 1])
    return x


def mlp(sizes, rows):
    def in_jax(p, X):
        import jax

        return dense_in_jax(p, X, jax.nn.relu)

    rng = np.random.default_rng(0)
    layers = [x for m, n in zip(sizes, sizes[1:]) for x in (nn.Linear(m, n), nn.ReLU())]
    model, classes = nn.Sequential(*layers[:-1]), sizes[-1] > 1
    weights = sum(p.size for p in model.parameters())
    return Workload(
        f"{'-'.join(map(str, sizes))} MLP of `nn.Linear` ({weights:,} weights), {rows} rows",
        3,
        model,
        nn.cross_entropy if classes else nn.mse_loss,
        rng.normal(size=(rows, sizes[0])),
        rng.integers(0, sizes[-1], rows) if classes else rng.normal(size=(rows, 1)),
        [in_jax],
        lambda p, X: dense_in_torch(p, X, lambda z: z.relu()),
    )


class LastStep(nn.Module):
    def __init__(self, kind):
        self.recurrent, self.head = kind(1, 16, batch_first=True), nn.Linear(16, 1)

    def forward(self, x):
        return self.head(self.recurrent(x)[0][:, -1])


def recurrent(name):
    def in_jax(p, X, unroll=1):
        import jax
        import jax.numpy as jnp
        from jax.nn import sigmoid

        W, U, b, c, *head = p

        def lstm(state, x):
            i, f, g, o = jnp.split(x + state[0] @ U.T + c, 4, 1)
            cell = sigmoid(f) * state[1] + sigmoid(i) * jnp.tanh(g)
            return (sigmoid(o) * jnp.tanh(cell), cell), None

        def gru(state, x):
            (r, z, n), (R, Z, N) = jnp.split(x, 3, 1), jnp.split(state[0] @ U.T + c, 3, 1)
            candidate = jnp.tanh(n + sigmoid(r + R) * N)
            return (candidate + sigmoid(z + Z) * (state[0] - candidate),), None

        step, start = (lstm, 2) if name == "LSTM" else (gru, 1)
        zeros = (jnp.zeros((len(X), 16), X.dtype),) * start
        state, _ = jax.lax.scan(step, zeros, X.swapaxes(0, 1) @ W.T + b, unroll=unroll)
        return dense_in_jax(head, state[0], None)

    def in_torch(p, X):
        import torch

        zeros = X.new_zeros(1, len(X), 16)
        layer, state = (torch.lstm, (zeros, zeros)) if name == "LSTM" else (torch.gru, zeros)
        last = layer(X, state, p[:4], True, 1, 0.0, True, False, True)[1][0]  # as nn.LSTM calls it
        return dense_in_torch(p[4:], last, None)

    X = np.random.default_rng(1).normal(size=(32, 20, 1))
    ways = [in_jax, lambda p, X: in_jax(p, X, unroll=True)]
    title = f"{name} of 16 units, 20 steps, 32 rows"
    return Workload(
        title, 3, LastStep(getattr(nn, name)), nn.mse_loss, X, X.mean(1), ways, in_torch
    )


def character_mlp():
    def in_jax(p, X):
        import jax.numpy as jnp

        return dense_in_jax(p[1:], p[0][X].reshape(len(X), -1), jnp.tanh)

    def in_torch(p, X):
        import torch

        return dense_in_torch(p[1:], torch.embedding(p[0], X).flatten(1), torch.tanh)

    letters = np.random.default_rng(2).integers(0, LETTERS, (64, 4))
    hidden = nn.Linear(30, 64), nn.Tanh(), nn.Linear(64, LETTERS)
    model = nn.Sequential(nn.Embedding(LETTERS, 10), nn.Flatten(), *hidden)
    title, X, y = "embedding MLP over three characters, 64 rows", letters[:, :3], letters[:, 3]
    return Workload(title, 2, model, nn.cross_entropy, X, y, [in_jax], in_torch)


class GPT(nn.Module):
    def __init__(self):
        self.token, self.place = nn.Embedding(LETTERS, WIDTH), nn.Embedding(TOKENS, WIDTH)
        self.attend = nn.MultiheadAttention(WIDTH, HEADS, bias=False, batch_first=True)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH, False), nn.Linear(4 * WIDTH, WIDTH, False)
        self.head = nn.Linear(WIDTH, LETTERS, False)
        self.norm = nn.LayerNorm(WIDTH, elementwise_affine=False)

    def forward(self, tokens):
        x = self.token(tokens) + self.place.weight
        h = self.norm(x)
        x = x + self.attend(h, h, h, need_weights=False, is_causal=True)[0]
        x = x + self.down(self.up(self.norm(x)).relu())
        return self.head(x).swapaxes(1, 2)


def gpt(rows):
    def in_jax(p, X):
        import jax

        token, place, project, out, up, down, head = p

        def norm(x):
            return (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)

        x = token[X] + place
        q, k, v = (norm(x) @ project.T).reshape(*X.shape, 3, HEADS, -1).transpose(2, 0, 3, 1, 4)
        scores = q @ k.swapaxes(-1, -2) / math.sqrt(WIDTH // HEADS)
        weights = jax.nn.softmax(jax.numpy.where(np.tri(TOKENS, dtype=bool), scores, -math.inf))
        x = x + (weights @ v).swapaxes(1, 2).reshape(x.shape) @ out.T
        x = x + jax.nn.relu(norm(x) @ up.T) @ down.T
        return x @ head.T

    def in_torch(p, X):
        import torch.nn.functional as F

        token, place, project, out, up, down, head = p
        x = F.embedding(X, token) + place
        h = F.linear(F.layer_norm(x, [WIDTH]), project).view(*X.shape, 3, HEADS, -1)
        mixed = F.scaled_dot_product_attention(*h.permute(2, 0, 3, 1, 4), is_causal=True)
        x = x + F.linear(mixed.transpose(1, 2).flatten(2), out)
        x = x + F.linear(F.linear(F.layer_norm(x, [WIDTH]), up).relu(), down)
        return F.linear(x, head)

    letters = np.random.default_rng(3).integers(0, LETTERS, (rows, TOKENS + 1))
    title = f"GPT of 4,064 weights as layers, 8 tokens, {rows} row{'s' * (rows > 1)}"
    X, y, target = letters[:, :-1].copy(), letters[:, 1:].copy(), 2.5 if rows > 1 else 1
    return Workload(title, target, GPT(), nn.cross_entropy, X, y, [in_jax], in_torch)


class ScalarGPT(nn.Module):
    """The same weights and the same function, one number at a time."""

    def __init__(self, arrays):
        self.matrices = [[[*map(ag.Value, row)] for row in array] for array in arrays]

    def forward(self, tokens):
        token, place, project, out, up, down, head = self.matrices
        keys, values, scores, size = [], [], [], WIDTH // HEADS

        def linear(W, x):
            return [ag.dot(row, x) for row in W]

        def added(x, y):
            return [a + b for a, b in zip(x, y)]

        def norm(x):
            mean = sum(x) / WIDTH
            x = [a - mean for a in x]
            scale = 1 / ag.sqrt(ag.dot(x, x) / WIDTH + 1e-5)
            return [a * scale for a in x]

        for letter, position in zip(tokens, place):
            x, mixed = added(ag.take(token, letter), position), []
            h = linear(project, norm(x))
            keys.append(h[WIDTH : 2 * WIDTH])
            values.append(h[2 * WIDTH :])
            for s in (slice(start, start + size) for start in range(0, WIDTH, size)):
                weights = ag.softmax([ag.dot(h[s], key[s]) / math.sqrt(size) for key in keys])
                mixed += linear(zip(*[value[s] for value in values]), weights)
            x = added(x, linear(out, mixed))
            x = added(x, linear(down, [a.relu() for a in linear(up, norm(x))]))
            scores.append(linear(head, x))
        return scores


def word_loss(scores, letters):
    return -sum(ag.take(ag.log_softmax(s), k) for s, k in zip(scores, letters)) / TOKENS


def scalar_gpt(rows):
    work = gpt(rows)
    work.title = work.title.replace("as layers", "in scalars")
    model = work.model = ScalarGPT(work.arrays)
    work.loss = word_loss
    work.example = lambda: (lambda x, y: word_loss(model(x), y), model.parameters())
    return work


WORKLOADS = [
    lambda: mlp((2, 16, 16, 1), 100),
    lambda: mlp((20, 32, 32, 4), 64),
    lambda: mlp((64, 64, 10), 32),
    lambda: mlp((8, 64, 64, 1), 100),
    lambda: recurrent("LSTM"),
    lambda: recurrent("GRU"),
    character_mlp,
    lambda: scalar_gpt(32),
    lambda: gpt(32),
    lambda: scalar_gpt(1),
    lambda: gpt(1),
]
