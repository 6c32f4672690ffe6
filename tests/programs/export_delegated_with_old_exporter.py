"""Writes `xnnpack_data/exporter_*`. Run it once with ExecuTorch 0.6.0 installed, and once with 1.0.1."""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.quantizer.xnnpack_quantizer import XNNPACKQuantizer, get_symmetric_quantization_config
from executorch.exir import to_edge_transform_and_lower
from torch import nn

VERSION = version("executorch").split("+")[0]
IS_0_6 = VERSION.startswith("0.6")
if IS_0_6:
    from torch.ao.quantization.quantize_pt2e import convert_pt2e, prepare_pt2e
else:
    from torchao.quantization.pt2e.quantize_pt2e import convert_pt2e, prepare_pt2e


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 3, 2, 1)
        self.depthwise = nn.Conv2d(8, 8, 3, 1, 1, groups=8)
        self.pointwise = nn.Conv2d(8, 8, 1)
        self.head = nn.Linear(8, 5)

    def forward(self, x):
        x = self.stem(x).relu()
        x = F.max_pool2d(x + self.pointwise(F.relu6(self.depthwise(x))), 2, 2)
        return self.head(F.adaptive_avg_pool2d(x, 1).flatten(1))


def quantized(model, x, **config):
    capture = torch.export.export_for_training if IS_0_6 else torch.export.export
    quantizer = XNNPACKQuantizer().set_global(get_symmetric_quantization_config(is_per_channel=True, **config))
    observed = prepare_pt2e(capture(model, (x,)).module(), quantizer)
    observed(x)
    return convert_pt2e(observed)


def write(name, about, model, x):
    with torch.no_grad():
        y = model(x)
    edge = to_edge_transform_and_lower(torch.export.export(model, (x,)), partitioner=[XnnpackPartitioner()])
    folder = Path(__file__).with_name("xnnpack_data") / f"exporter_{VERSION[:3].replace('.', '_')}_{name}"
    (folder / "sample0").mkdir(parents=True, exist_ok=True)
    (folder / "model.pte").write_bytes(edge.to_executorch().buffer)
    np.save(folder / "sample0/input0.npy", x.numpy())
    np.save(folder / "sample0/output0.npy", y.numpy())
    atol = round(0.02 * float(y.max() - y.min()), 4) if "int8" in name else 1e-5
    about = f"{about}, delegated by ExecuTorch {VERSION}"
    manifest = {"about": about, "samples": {"sample0": "forward"}, "rtol": 1e-4, "atol": atol}
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")


torch.manual_seed(0)
image = torch.randn(1, 3, 12, 12)
floats = Network().eval()
write("int8", "a small CNN in int8", quantized(Network().eval(), image), image)
if IS_0_6:
    write("float32", "a small CNN", floats, image)
else:
    layers, rows = nn.Sequential(nn.Linear(16, 24), nn.ReLU(), nn.Linear(24, 6)).eval(), torch.randn(2, 3, 16)
    write("dynamic_int8", "linear layers that quantize their inputs", quantized(layers, rows, is_dynamic=True), rows)
