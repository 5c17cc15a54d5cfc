"""The manual's PyTorch example. Without PyTorch, it runs on a NumPy stub of the calls it makes."""

import importlib.util
import re
import runpy
import sys
from types import SimpleNamespace

import numpy as np

from helpers import ROOT, write_text_file


class Tensor(np.ndarray):
    def long(self):
        return self.astype(np.int64)

    def float(self):
        return self.astype(np.float32)

    def numpy(self):
        return np.asarray(self)

    def argmax(self, dim):
        return self.numpy().argmax(axis=dim).view(Tensor)


class Linear:
    def __init__(self, generator, input_count, output_count):
        weights = generator.uniform(-1, 1, (input_count + 1, output_count)) / input_count**0.5
        self.weights = weights.astype(np.float32)

    def __call__(self, inputs):
        return inputs @ self.weights[:-1] + self.weights[-1]

    def parameters(self):
        return self.weights.reshape(-1).view(Tensor)


def compute_cross_entropy(logits, y):
    return (np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(y)), y]).mean()


def make_torch_stub():
    generator = np.random.default_rng(0)
    utils = SimpleNamespace(
        parameters_to_vector=Tensor.copy,
        vector_to_parameters=lambda vector, parameters: np.copyto(parameters, vector, "no"),
    )
    nn = SimpleNamespace(
        Linear=lambda *shape: Linear(generator, *shape),
        ReLU=lambda: lambda inputs: inputs.clip(0),
        Sequential=lambda first, second: SimpleNamespace(eval=lambda: lambda x: second(first(x))),
        functional=SimpleNamespace(cross_entropy=compute_cross_entropy),
    )
    torch = SimpleNamespace(
        nn=nn,
        float32=np.float32,
        tensor=np.array,
        randn=lambda *shape: generator.standard_normal(shape, np.float32).view(Tensor),
        manual_seed=lambda seed: None,
        set_grad_enabled=lambda is_enabled: None,
    )
    return {"torch": torch, "torch.nn.utils": utils}


def test_example_trains_the_last_layer(monkeypatch, capsys):
    if not importlib.util.find_spec("torch"):
        for name, module in make_torch_stub().items():
            monkeypatch.setitem(sys.modules, name, module)
    page = (ROOT / "docs/networks.md").read_text()
    script = write_text_file(
        "last_layers.py", re.search(r'title="last_layers.py"\n(.*?)```', page, re.S)[1]
    )
    runpy.run_path(str(script), run_name="__main__")
    loss, accuracy = map(float, capsys.readouterr().out.split())
    assert loss < 0.2 and accuracy > 0.9
