"""Answers that students might give, as edits to each exercise's solution."""

# (old text, new text, words that the verdict must have)
WRONG = {
    "1.1": [
        ("df_dy = 2", "df_dy = -2", "which way"),
        ("df_dz = 3", 'df_dz = "3"', "should be numbers"),
        ("df_dx = -2", "df_dx = -2,", "comma"),
        ("df_dz = 3", "df_dz = 3,0", "decimal"),
    ],
    "1.2": [
        ("(2 * h)", "h", "How far apart"),
        ("(2 * h)", "2 * h", "brackets"),
        ("f(x - h)) / (2 * h)", "f(x)) / h", "x − h"),
        ("return ", "", "`return`"),
        ("(2 * h)", "(2 * h),", "comma"),
    ],
    "1.3": [
        ("- rate", "+ rate", "uphill"),
        ("z.data - rate", "z.data + rate", "against"),
        (".backward()", "", "backward()"),
        (".backward()", ".backward", "backward()"),
        (".data", "", "plain numbers"),
        ("rate *", "0.01 *", "rate"),
        ("return ", "", "`return`"),
    ],
    "2.1": [("df_da = -1", "df_da = -2", "twice"), ("df_db = 0", "df_db = 0,", "comma")],
    "2.2": [
        ("upstream * b, upstream * a", "b, a", "upstream times"),
        ("upstream * b, upstream * a", "upstream * a, upstream * b", "other input"),
        ("a == b", "False", "tie"),
        ("a > b", "a > 0", "larger"),
        ("a > b", "abs(a) > abs(b)", "larger"),
        ("a == b", "int(a) == int(b)", "larger"),
        ("/ 2", "// 2", "rounds down"),
        ("upstream / 2", "0.5", "tie"),
        ("return (upstream, 0)", "(upstream, 0)", "`return`"),
    ],
    "2.3": [("z = 0", "z = 3", "max"), ("y = -1", "y = 0", "cancel"), ("x = 3", "x = 3,", "comma")],
    "3.1": [
        ("1 - out**2", "out * (1 - out)", "σ"),
        ("out**2", "math.tanh(out) ** 2", "already"),
        ("out**2", "out^2", "**"),
    ],
    "3.2": [
        ("y * d_product + d_total", "y * d_product", "x reaches f twice"),
        ("d_y = x *", "d_y = y *", "d_y"),
        ("return f, ", "return ", "return 3 things"),
    ],
    "3.3": [
        ("b / out", "2 * b / out", "by_b"),
        ("return a", "a", "`return`"),
        ("a / out", "abs(a) / out", "by_a"),
    ],
    "4.1": [
        ("-a.data", "a.data", "local derivatives"),
        ("(a, out)", "(a, a.data)", "local derivatives"),
        ("Scalar(out, [(a, out)])", "math.exp(a.data)", "should be a Scalar"),
        ("math.exp(a.data)", "math.exp(a)", "in your line: out = math.exp(a)"),
        ("[(a, out)]", "(a, out)", "list of pairs"),
        ("[(a, out)]", "[(a.data, out)]", "input itself"),
        ("[(a, out)]", "[(a, a)]", ".data"),
        (", [(a, out)]", "", "no wires"),
        ("return Scalar(out", "Scalar(out", "`return`"),
    ],
    "4.2": [
        ("return order", "return order[::-1]", "belongs last"),
        ("return order", "return inputs_first(root)", "calls itself"),
        ("return order", "pass", "`return`"),
        ("return order", "return order.reverse()", "`return`"),
        ("seen.add(node)", "pass", "once"),
        ("order.append(node)", "order.append(node.data)", "once"),
        (
            "for source, _ in node.wires]",
            "for source, _ in node.wires if source not in dict(stack)]",
            "before one of its inputs",
        ),
    ],
    "4.3": [
        ("+=", "=", "+="),
        ("reversed(", "(", "order"),
        ("float(self.data > 0)", "1.0", "relu has a wrong local derivative"),
        ("max(self.data, 0.0)", "self.data", "relu gives the wrong value"),
        ("self.grad = 1.0", "pass", "not set to 1"),
        ("local * node.grad", "local", "upstream"),
        ("(other, self.data)", "(other, other.data)", "__mul__"),
        ("def relu", "def rectify", "no relu"),
        ("return Mine(max", "Mine(max", "relu"),
        ("def backward", "def back", "backward"),
    ],
    "5.1": [("v2 = -2", "v2 = -1", "cancel"), ("v1 = 1", "v1 = 1,", "comma")],
    "5.2": [
        ("p.grad = 0", "pass", "leave in .grad"),
        ("-=", "+=", "uphill"),
        ("loss.backward()", "pass", "Nothing moved"),
        ("p.data -=", "p = p -", "Nothing moved"),
        ("p.data -=", "p -=", "no_grad"),
    ],
    "5.3": [
        ("[8, 1]", "[1]", "bend"),
        ("epochs=300", "epochs=1", "long enough"),
        ("return model", "pass", "`return`"),
        ("return model", "return optimizer", "return the model"),
        ("return model", "return nn.MLP(2, [8, 2])", "one output"),
    ],
    "6.1": [
        ("dS.sum(axis=0)", "dS.mean(axis=0)", "add them up"),
        ("W.T", "W", "in your line"),
        ("X.T @ dS", "dS.T @ X", "shape"),
        (", db\n", "\n", "return 3 things"),
    ],
    "6.2": [(", keepdims=True", "", "shape"), (".sum(axis=added)", ".mean(axis=added)", "Sum")],
    "6.3": [
        ("nudge[index] = h", "nudge[index] = h; x += nudge", "element back"),
        ("(2 * h)", "h", "2h"),
        ("f(x - nudge)) / (2 * h)", "f(x)) / h", "x − h"),
    ],
    "7.1": [
        ("scores.max(axis=1, keepdims=True)", "scores.max()", "own largest"),
        ("scores.max(", "scores.mean(", "above 0"),
        ("scores.max(", "scores.min(", "above 0"),
        ("sum(axis=1", "sum(axis=0", "row's sum"),
        ("sum(axis=1, keepdims=True)", "sum(axis=1)", "keepdims"),
    ],
    "7.2": [
        (" / len(labels)", "", "mean"),
        ("len(labels)", "probabilities.shape[1]", "rows"),
        ("probabilities - one_hot", "one_hot - probabilities", "sign"),
        ("probabilities.shape[1]", "labels.max() + 1", "in your line"),
    ],
    "7.3": [("32 - 5 + 1", "32 - 5", "window"), ("3 * 5 * 5", "5 * 5", "channels")],
    "8.1": [("limit = 1 / 4", "limit = 1 / 2", "−1"), ("best = 1 / 8", "best = 0,125", "decimal")],
    "8.2": [
        ("beta * velocity", "velocity", "beta"),
        ("beta * velocity", "0.9 * velocity", "beta"),
        ("+ gradient", "+ (1 - beta) * gradient", "whole gradient"),
        ("velocity, velocity\n", "velocity\n", "return 2 things"),
    ],
    "8.3": [
        ("m / (1 - 0.9**t)", "m", "correct both"),
        ("1e-8), m, v", "1e-8), mean, mean_square", "uncorrected"),
        ("(mean_square**0.5 + 1e-8)", "(mean_square + 1e-8) ** 0.5", "square root"),
        (" + 1e-8", "", "10⁻⁸"),
        ("return ", "", "`return`"),
    ],
    "9.1": [
        ("2 / inputs", "2 / outputs", "mean square"),
        ("np.sqrt(2 / inputs)", "2 / inputs", "mean square"),
        ("(outputs, inputs))", "(inputs, outputs))", "shape"),
    ],
    "9.2": [
        ("max(np.linalg.norm(gradient), limit)", "np.linalg.norm(gradient)", "stays as it is"),
        ("return gradient", "return np.clip(gradient, -limit, limit)  #", "direction"),
    ],
    "9.3": [
        ("Residual(nn.BatchNorm1d(16), ", "Sequential(", "way back"),
        ("Sigmoid", "ReLU", "nn.Sigmoid"),
        ("return ", "return [nn.Linear(16, 16), nn.Sigmoid]  #", "nn.Sigmoid()"),
        ("return ", "", "`return`"),
    ],
    "10.1": [("4 * 0.5**3", "0.5**3", "four gates")],
    "10.2": [
        ("dw +=", "dw =", "dw"),
        ("w * slope", "slope", "dw"),
        ("states[t] ", "states[t - 1] ", "tanh"),
    ],
    "10.3": [
        ("ag.tanh(c)", "c", "Squash"),
        ("ag.tanh(news_sum)", "ag.sigmoid(news_sum)", "new c"),
        ("return h, c", "return c, h", "h first"),
    ],
    "11.1": [
        ("max(i - window, 0)", "i - window", "too few"),
        ("sentence[i + 1 :", "sentence[i :", "too many"),
        ("return [", "[", "`return`"),
    ],
    "11.2": [
        ("-(random_words @ word)", "random_words @ word", "sign"),
        ("made_up.sum()", "made_up.mean()", "term of its own"),
        ("(word @", "(word.data @", ".data"),
        ("(random_words @", "(random_words.data @", "random_words"),
        ("-real - made_up.sum()", "(-real - made_up.sum()).item()", ".data"),
    ],
    "11.3": [
        ("-np.inf", "0", "hide"),
        (" / d**0.5", "", "√d"),
        ("dtype=bool)", "dtype=bool).T", "later keys"),
        ("K.T", "K.data.T", "`K`"),
    ],
    "12.1": [
        ("dx * y + x * dy", "dx * dy", "add up"),
        ("np.cos(x) * dx", "np.cos(x)", "input's tangent"),
    ],
    "12.2": [
        ("ag.jvp(ag.grad(f), (x,), (v,))[1]", "ag.hessian(f)(x) @ v", "all of H"),
        ("[1]", "[0]", "how fast"),
    ],
    "12.3": [
        ("abs(error) <= 1", "error <= 1", "both sides"),
        ("abs(error) <= 1", "abs(error) <= 0.5", "meet at 1"),
        ("abs(error) - 0.5", "max(error, -error) - 0.5", "ag.maximum"),
        ("return ", "", "`return`"),
    ],
    "13.1": [
        ("[:, 0]", "", "column"),
        ("[:, 0]", "[:, 0].detach()", "cut"),
        ("return ", "", "`return`"),
    ],
    "13.2": [
        ("entropy(scores", "entropy(scores.softmax(1)", "softmax of its own"),
        ("dim=1", "dim=0", "adds up to 1"),
        (", F.softmax(scores, dim=1)", "", "return 2 things"),
    ],
    "13.3": [("h.mean(0)", "h.mean(0).detach()", "both"), (", correction=0", "", "by n")],
    "14.1": [("2 * alphabet", "alphabet", "alphabet"), ("12 *", "8 *", "nine matrices")],
    "14.2": [("(v - mixed)", "v", "mean"), ("(v - mixed)", "(1 - p) * v", "mean")],
    "14.3": [
        ("ag.take(table, token)", "table[int(token.data)]", "in your line"),
        ("log_softmax", "softmax", "−log"),
    ],
}

MICROGRAD_STYLE = """
from dataclasses import dataclass

@dataclass(eq=False)
class Mine:
    data: float
    inputs: tuple = ()
    grad: float = 0.0
    send: object = None

    def __add__(self, other):
        out = Mine(self.data + other.data, (self, other))
        def send():
# a comment at the left margin
            self.grad += out.grad
            other.grad += out.grad
        out.send = send
        return out

    def __mul__(self, other):
        out = Mine(self.data * other.data, (self, other))
        def send():
            self.grad += other.data * out.grad
            other.grad += self.data * out.grad
        out.send = send
        return out

    def relu(self):
        out = Mine(max(self.data, 0), (self,))
        def send():
            self.grad += (self.data >= 0) * out.grad
        out.send = send
        return out

    def backward(self):
        order = []
        def visit(node):
            if not any(node is listed for listed in order):
                for source in node.inputs:
                    visit(source)
                order.append(node)
        visit(self)
        self.grad = 1
        for node in order[::-1]:
            if node.send:
                node.send()

check("4.3", Mine)
"""

# (old text, new text): right, though not as the solution has it
RIGHT = {
    "1.1": [
        ("df_dz = 3", "df_dz = np.float32(3)"),
        ("df_dz = 3", "from fractions import Fraction; df_dz = Fraction(6, 2)"),
    ],
    "1.2": [
        ("    return", "# at the margin\n    return"),
        ("def ", "import functools\n@functools.cache\ndef "),
    ],
    "1.3": [("    return", "    ...\n    return")],
    "2.1": [("df_db = 0", "df_db = -0.0")],
    "2.2": [
        (
            "return (upstream, 0) if a > b else (0, upstream)",
            "return upstream * np.array([a > b, b > a])",
        )
    ],
    "2.3": [("z = 0", "z = -1e9")],
    "3.1": [("1 - out**2", "1 / math.cosh(math.atanh(out)) ** 2")],
    "3.2": [("return f, d_x, d_y", "return [f, d_x, d_y]")],
    "3.3": [("a / out", "math.cos(math.atan2(b, a))")],
    "4.1": [
        ("[(a, out)]", "([a, np.exp(a.data)],)"),
        ("return Scalar(a.data / b", "return a * Scalar(1 / b.data, [(b, -1 / b.data**2)])  #"),
    ],
    "4.2": [("return order", "yield from order"), ("return order", "return dict.fromkeys(order)")],
    "4.3": [
        ("    def relu", "# at the margin\n    def relu"),
        ("class Mine:", "class Mine:\n    __slots__ = 'data', 'wires', 'grad'"),
        ("self.data > 0", "self.data >= 0"),
        ('check("4.3", Mine)', MICROGRAD_STYLE),
        ('check("4.3", Mine)', MICROGRAD_STYLE.replace("(eq=False)", "")),
    ],
    "5.1": [("bias = -1\nv1 = 1\nv2 = -2", "bias = -1.5\nv1 = 1\nv2 = -4")],
    "5.2": [("p.data -= rate * p.grad", "with ag.no_grad(): p -= rate * p.grad")],
    "5.3": [("nn.MLP(2, [8, 1])", "nn.Sequential(nn.Linear(2, 8), nn.ReLU(), nn.Linear(8, 1))")],
    "6.1": [("dS.sum(axis=0)", "np.ones(len(dS)) @ dS")],
    "6.2": [("keepdims=True)", "keepdims=False).reshape(shape)")],
    "6.3": [("h=1e-5", "h=1e-6"), ("return gradient", "return gradient.tolist()")],
    "7.1": [
        (
            "scores - scores.max(axis=1, keepdims=True)",
            "scores - np.logaddexp.reduce(scores, 1)[..., None]",
        )
    ],
    "7.2": [("return (probabilities - one_hot)", "probabilities -= one_hot; return probabilities")],
    "7.3": [("32 - 5 + 1", "28.0")],
    "8.1": [("1 / 8", "0.125")],
    "8.2": [("velocity = beta * velocity + gradient", "velocity *= beta; velocity += gradient")],
    "8.3": [("m = 0.9 * m + 0.1 * gradient", "m += 0.1 * (gradient - m)")],
    "9.1": [("normal(0, np.sqrt(2 / inputs)", "uniform(-np.sqrt(6 / inputs), np.sqrt(6 / inputs)")],
    "9.2": [
        (
            "return gradient *",
            "return gradient * min(1, limit / (np.linalg.norm(gradient) + 1e-6))  #",
        )
    ],
    "9.3": [
        ("return ", "return [nn.Residual(nn.BatchNorm1d(16), nn.Linear(16, 16), nn.Sigmoid())]  #"),
        ("nn.BatchNorm1d(16), nn.Linear(16, 16), nn.Sigmoid()", "nn.Sigmoid(), nn.Linear(16, 16)"),
    ],
    "10.1": [("0.5**4", "1 / 16")],
    "10.2": [("states[t] ** 2", "np.tanh(w * states[t - 1] + xs.pop()) ** 2")],
    "10.3": [("ag.tanh", "np.tanh")],
    "11.1": [("(word, other)", "[other, word]")],
    "11.2": [("ag.log(ag.sigmoid(word @ neighbour))", "-ag.softplus(-(word * neighbour).sum())")],
    "11.3": [("ag.where(allowed, scores, -np.inf)", "scores - 1e9 * ~allowed")],
    "12.1": [("return np.sin(x), np.cos(x) * dx", "return [ag.sin(x), ag.cos(x) * dx]")],
    "12.2": [("ag.jvp(ag.grad(f), (x,), (v,))[1]", "ag.grad(lambda x: ag.grad(f)(x) @ v)(x)")],
    "12.3": [
        ("return ", "near = ag.minimum(abs(error), 1); return near * (abs(error) - near / 2)  #")
    ],
    "13.1": [("model(X)[:, 0] - y", "model(X) - y[..., None]")],
    "13.2": [("F.cross_entropy(scores", "F.nll_loss(scores.log_softmax(-1)")],
    "13.3": [("h.std(0, correction=0)", "h.var(0, unbiased=False).sqrt()")],
    "14.1": [("12 * width**2", "4 * width * width + 2 * 4.0 * width**2")],
    "14.2": [
        (
            "[p * (v - mixed) for p, v in zip(focus, values)]",
            "(p * (v - mixed) for p, v in zip(focus, values))",
        )
    ],
    "14.3": [
        (
            "-ag.take(ag.log_softmax(scores), following)",
            "ag.log(sum(map(ag.exp, scores))) - ag.take(scores, following)",
        )
    ],
}
