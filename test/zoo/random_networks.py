"""Scripts of seeded random networks, from a grammar of common layers."""

import random
import shutil
from pathlib import Path

import torch

HEADER = """import torch
import torch.nn.functional as F
from samples import samples_for
from torch import nn


class Call(nn.Module):
    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


"""
ACTIVATIONS = "ReLU ReLU ReLU6 LeakyReLU SiLU Hardswish Hardsigmoid Sigmoid Tanh GELU ELU Hardtanh".split()


class Grammar:
    """Each rule gives the source of a layer for a shape. One that torch refuses is drawn again."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def pick(self, *choices):
        return self.random.choice(choices)

    def activation(self, shape):
        return f"nn.{self.pick(*ACTIVATIONS)}()"

    def convolution(self, shape):
        channels, rank = shape[1], len(shape) - 2
        groups = self.pick(1, 1, 1, 2, channels)
        kernel = self.pick(1, 2, 3, 3, 5, *[(1, 3), (3, 2)] * (rank - 1))
        options = self.pick(
            "",
            "",
            ", stride=2",
            ", padding=1",
            ", stride=2, padding=1",
            ', padding="same"',
            ", dilation=2",
            ", bias=False",
            ", stride=3",
        )
        outputs = groups * self.pick(1, 2, 3, 4)
        return f"nn.Conv{rank}d({channels}, {outputs}, {kernel}, groups={groups}{options})"

    def same_shape(self, shape):
        if len(shape) == 2:
            return f"nn.Linear({shape[1]}, {shape[1]})"
        return f'nn.Conv{len(shape) - 2}d({shape[1]}, {shape[1]}, {self.pick(1, 3)}, padding="same")'

    def transposed(self, shape):
        options = self.pick(
            "2, stride=2",
            "3",
            "3, stride=2, padding=1",
            "4, stride=2, padding=1",
            "3, 2, 1, output_padding=1",
        )
        return f"nn.ConvTranspose{len(shape) - 2}d({shape[1]}, {self.pick(1, 2, 4)}, {options})"

    def pool(self, shape):
        rank, kind = len(shape) - 2, self.pick("Max", "Avg")
        options = self.pick(
            "2", "3", "4", "3, 2", "3, 2, 1", "3, 1, 1", "2, ceil_mode=True", "3, 2, ceil_mode=True"
        )
        return self.pick(
            f"nn.{kind}Pool{rank}d({options})",
            f"Call(lambda x: F.{kind.lower()}_pool{rank}d(x, {options}))",
            f"nn.Adaptive{kind}Pool{rank}d({self.pick(1, 2) if kind == 'Avg' else 1})",
        )

    def pad(self, shape):
        pads = [self.pick(0, 0, 1, 2) for _ in range(2 * len(shape) - 4)]
        return f"Call(lambda x: F.pad(x, {pads}))"

    def upsample(self, shape):
        return "nn.Upsample(scale_factor=2)"

    def norm(self, shape):
        batch_norm = f"nn.BatchNorm{max(len(shape) - 2, 1)}d({shape[1]})"
        return self.pick(
            batch_norm,
            batch_norm,
            batch_norm,
            "nn.Dropout()",
            f"nn.LayerNorm({shape[-1]})" if shape[-1] > 3 else batch_norm,
        )

    def linear(self, shape):
        return f"nn.Linear({shape[-1]}, {self.pick(3, 5, 8)}, bias={self.pick(True, True, False)})"

    def join(self, shape):
        how = self.pick(
            "x + f(x)",
            "F.relu(f(x) + x)",
            "x - f(x)",
            "x * f(x).sigmoid()",
            "torch.cat([x, f(x)], 1)",
            "torch.cat([f(x).relu(), x], -1)",
        )
        return f"Call(lambda x, f: {how}, {self.same_shape(shape)})"

    def gate(self, shape):
        dims = tuple(range(2, len(shape)))
        return f"Call(lambda x, f: x * f(x.mean({dims}, keepdim=True)).sigmoid(), {self.same_shape(shape)})"

    def move(self, shape):
        how = self.pick(
            "x.transpose(1, -1)",
            "x[:, 1:]",
            "x[..., :-1]",
            "x.chunk(2, 1)[0]",
            "x * 0.5 + 1",
            "x.clamp(-0.5, 1)",
        )
        return f"Call(lambda x: {how})"

    def reduce(self, shape):
        return self.pick(
            "nn.Flatten()",
            "nn.Flatten()",
            "Call(lambda x: x.mean(-1))",
            "Call(lambda x: x.flatten(2))",
            "Call(lambda x: x.amax(-1))",
        )

    def softmax(self, shape):
        return f"nn.Softmax({self.pick(1, -1)})"

    def rules(self, shape, is_first):
        weighted = [self.linear] if len(shape) == 2 else [self.convolution] * 4 + [self.transposed]
        anywhere = [self.activation] * 3 + [
            self.norm,
            self.norm,
            self.join,
            self.join,
            self.move,
            self.linear,
        ]
        spatial = [self.pool] * 3 + [self.pad, self.upsample, self.gate, self.reduce, self.reduce]
        return weighted if is_first else weighted + anywhere + spatial * (len(shape) > 2)

    def script(self):
        size = self.random.randint
        shape = self.pick(
            *[(1, size(1, 4), size(4, 9), size(4, 9))] * 3,
            *[(size(1, 2), size(1, 4), size(8, 20))] * 2,
            (1, size(4, 16)),
        )
        names, x, layers = {}, torch.zeros(shape), []
        exec(HEADER.replace("from samples import samples_for", ""), names)
        count = size(3, 5)
        while len(layers) < count:
            last = [self.softmax] * 2 * (len(layers) == count - 1)
            source = self.pick(*self.rules(x.shape, not layers), *last)(x.shape)
            try:
                y = eval(source, names).eval()(x)
            except (RuntimeError, ValueError, IndexError):
                continue
            if 2 < y.numel() <= 2000:
                x = y
                layers.append(source)
        body = "".join(f"    {layer},\n" for layer in layers)
        samples = f"example_inputs, calibration_inputs = samples_for(model, {shape})"
        return f"{HEADER}model = nn.Sequential(\n{body})\n{samples}\n"


def write_networks(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_name("models") / "samples.py", folder)
    scripts = [folder / f"random_{seed:03}.py" for seed in range(count)]
    for seed, script in enumerate(scripts):
        script.write_text(Grammar(seed).script())
    return scripts
