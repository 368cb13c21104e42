"""A GPT in plain scalars, on any micrograd-like class with +, *, **, exp, log and relu.

loss = recorded_loss(Value)
"""

import random

from gradwire import viz


def new_state(Value, vocabulary=27, width=16, layers=1, context=8, seed=0):
    rng = random.Random(seed)

    def matrix(rows, columns):
        return [[Value(rng.gauss(0, 0.2)) for _ in range(columns)] for _ in range(rows)]

    state = {"wte": matrix(vocabulary, width), "wpe": matrix(context, width)}
    for layer in range(layers):
        for part in "qkvo":
            state[f"layer{layer}.w{part}"] = matrix(width, width)
        state[f"layer{layer}.up"] = matrix(4 * width, width)
        state[f"layer{layer}.down"] = matrix(width, 4 * width)
    return state | {"head": matrix(vocabulary, width)}


def linear(x, w):
    return [sum(weight * item for weight, item in zip(row, x)) for row in w]


def softmax(scores):
    top = max(score.data for score in scores)
    powers = [(score - top).exp() for score in scores]
    total = sum(powers)
    return [power / total for power in powers]


def rmsnorm(x):
    scale = (sum(item * item for item in x) / len(x) + 1e-5) ** -0.5
    return [item * scale for item in x]


def head(q, keys, values):
    scores = [score / len(q) ** 0.5 for score in linear(q, keys)]
    weights = softmax(scores)
    return linear(weights, [list(column) for column in zip(*values)])


def attention(x, state, layer, keys, values, heads):
    q = linear(x, state[f"layer{layer}.wq"])
    k = linear(x, state[f"layer{layer}.wk"])
    v = linear(x, state[f"layer{layer}.wv"])
    keys.append(k)
    values.append(v)
    mixed, size = [], len(x) // heads
    for start in range(0, len(x), size):
        part = slice(start, start + size)
        mixed += head(q[part], [key[part] for key in keys], [value[part] for value in values])
    return linear(mixed, state[f"layer{layer}.wo"])


def mlp(x, state, layer):
    hidden = [item.relu() for item in linear(x, state[f"layer{layer}.up"])]
    return linear(hidden, state[f"layer{layer}.down"])


def gpt(token, position, state, memory, heads):
    x = [a + b for a, b in zip(state["wte"][token], state["wpe"][position])]
    for layer, (keys, values) in enumerate(memory):
        attended = attention(rmsnorm(x), state, layer, keys, values, heads)
        x = [a + b for a, b in zip(x, attended)]
        thought = mlp(rmsnorm(x), state, layer)
        x = [a + b for a, b in zip(x, thought)]
    return linear(x, state["head"])


def recorded_loss(Value, tokens=(26, 4, 12, 12, 0, 26), heads=4, layers=1, **sizes):
    """The mean loss of guessing each next token, computed under `viz.record()`."""
    state = new_state(Value, layers=layers, **sizes)
    memory = [([], []) for _ in range(layers)]
    with viz.record():
        losses = []
        for position, (token, target) in enumerate(zip(tokens, tokens[1:])):
            logits = gpt(token, position, state, memory, heads)
            probs = softmax(logits)
            losses.append(-probs[target].log())
        loss = sum(losses) / len(losses)
    return loss
