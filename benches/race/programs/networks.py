"""Thirteen networks of different kinds, at their published sizes and with seeded weights, so nothing is downloaded."""

import functools
from collections.abc import Callable

import torch
import torch.nn.functional as F
import torchvision.models as vision
from torch import Tensor, nn

from .common import Builder, Workload, Wrap, standard

Network = tuple[nn.Module, tuple[Tensor, ...]]


def calibrated(network: nn.Module, *shape: int) -> Network:
    """Gives batch norms the statistics of random input. With their defaults, a deep network's activations vanish."""
    for layer in network.eval().modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.momentum = None
            layer.train()
    network(torch.randn(4, *shape))
    return network.eval(), (torch.randn(1, *shape),)


def mobilenet_v3() -> Network:
    return calibrated(vision.mobilenet_v3_large(), 3, 224, 224)


def efficientnet_b0() -> Network:
    return calibrated(vision.efficientnet_b0(), 3, 224, 224)


def shufflenet_v2() -> Network:
    return calibrated(vision.shufflenet_v2_x1_0(), 3, 224, 224)


def regnet_x() -> Network:
    return calibrated(vision.regnet_x_400mf(), 3, 224, 224)


def convnext_atto() -> Network:
    stages = [(40, 80, 2), (80, 160, 2), (160, 320, 6), (320, None, 2)]
    blocks = [vision.convnext.CNBlockConfig(*stage) for stage in stages]
    return calibrated(vision.ConvNeXt(blocks, layer_scale=0.5), 3, 224, 224)


def vit_tiny() -> Network:
    network = vision.VisionTransformer(224, 16, num_layers=12, num_heads=3, hidden_dim=192, mlp_dim=768)
    nn.init.normal_(network.heads.head.weight, std=0.1)
    return calibrated(network, 3, 224, 224)


def unet() -> Network:
    def stage(inputs: int, outputs: int) -> nn.Module:
        pairs = [(nn.Conv2d(count, outputs, 3, padding=1), nn.BatchNorm2d(outputs)) for count in (inputs, outputs)]
        return nn.Sequential(*pairs[0], nn.ReLU(), *pairs[1], nn.ReLU())

    def segment(parts: nn.ModuleDict, x: Tensor) -> Tensor:
        skipped = []
        for down in parts["down"]:
            skipped.append(down(x))
            x = F.max_pool2d(skipped[-1], 2)
        x = parts["middle"](x)
        x = parts["up"][0](torch.cat([F.interpolate(x, scale_factor=2, mode="bilinear"), skipped[2]], 1))
        x = parts["up"][1](torch.cat([F.interpolate(x, scale_factor=2), skipped[1]], 1))
        return parts["head"](parts["up"][2](torch.cat([parts["grow"](x), skipped[0]], 1)))

    parts = {
        "down": nn.ModuleList([stage(3, 16), stage(16, 32), stage(32, 64)]),
        "middle": stage(64, 128),
        "up": nn.ModuleList([stage(192, 64), stage(96, 32), stage(32, 16)]),
        "grow": nn.ConvTranspose2d(32, 16, 2, stride=2),
        "head": nn.Conv2d(16, 2, 1),
    }
    return calibrated(Wrap(nn.ModuleDict(parts), segment), 3, 128, 128)


def densenet() -> Network:
    return calibrated(vision.DenseNet(block_config=(3, 6, 8, 4)), 3, 224, 224)


def image_generator() -> Network:
    """Transposed convolutions from noise to 64 x 64 pixels, then a block as in style transfer."""
    layers: list[nn.Module] = [nn.ConvTranspose2d(100, 256, 4), nn.BatchNorm2d(256), nn.ReLU()]
    for inputs, outputs in [(256, 128), (128, 64), (64, 32), (32, 32)]:
        layers += [nn.ConvTranspose2d(inputs, outputs, 4, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
    for norm in (nn.InstanceNorm2d(32, affine=True), nn.GroupNorm(8, 32)):
        layers += [nn.ReflectionPad2d(1), nn.Conv2d(32, 32, 3), norm, nn.SiLU()]
    return calibrated(nn.Sequential(*layers, nn.Conv2d(32, 3, 3, padding=1), nn.Tanh()), 100, 1, 1)


def audio_convolutions() -> Network:
    """A strided front end on a second of audio, then separable and dilated blocks."""
    layers: list[nn.Module] = []
    for inputs, outputs, taps, stride in [(1, 64, 10, 5), (64, 128, 8, 4), (128, 256, 4, 2)]:
        layers += [nn.Conv1d(inputs, outputs, taps, stride), nn.BatchNorm1d(outputs), nn.GELU()]
    for taps in (11, 17, 33):
        layers += [nn.Conv1d(256, 256, taps, padding=taps // 2, groups=256), nn.Conv1d(256, 256, 1)]
        layers += [nn.BatchNorm1d(256), nn.ReLU()]
    for dilation in (2, 4):
        layers += [nn.Conv1d(256, 256, 3, padding=dilation, dilation=dilation), nn.LeakyReLU()]
    return calibrated(nn.Sequential(*layers, nn.Conv1d(256, 29, 1), nn.LogSoftmax(1)), 1, 16000)


def lstm() -> Network:
    layers = nn.LSTM(80, 256, num_layers=2, batch_first=True)
    return Wrap(layers, lambda layers, x: layers(x)[0]).eval(), (torch.randn(1, 32, 80),)


def gru() -> Network:
    layers = nn.GRU(64, 128, bidirectional=True, batch_first=True)
    return Wrap(layers, lambda layers, x: layers(x)[0]).eval(), (torch.randn(4, 24, 64),)


def llama_step() -> Network:
    """One token of a decoder with RMSNorm, rotary embedding, grouped queries and 255 tokens in its cache."""
    width, heads, shared_heads, hidden, depth, past = 512, 8, 2, 1408, 4, 255
    size = width // heads

    def layer() -> nn.Module:
        shapes = {"q": (width, width), "k": (width, shared_heads * size), "v": (width, shared_heads * size)}
        shapes |= {"o": (width, width), "gate": (width, hidden), "up": (width, hidden), "down": (hidden, width)}
        parts = {name: nn.Linear(*shape, bias=False) for name, shape in shapes.items()}
        return nn.ModuleDict(parts | {"first": nn.RMSNorm(width, 1e-5), "second": nn.RMSNorm(width, 1e-5)})

    def step(parts: nn.ModuleDict, token: Tensor, position: Tensor, *cache: Tensor) -> tuple[Tensor, ...]:
        angles = (position.float() * 1e4 ** (torch.arange(0, size, 2) / -size)).repeat(2)
        cos, sin = angles.cos(), angles.sin()
        x, added = parts["embed"](token), []
        for each, keys, values in zip(parts["layers"], cache[::2], cache[1::2], strict=True):
            normal = each["first"](x)
            q, k, v = (each[name](normal).view(1, 1, -1, size).transpose(1, 2) for name in "qkv")
            q, k = (t * cos + torch.cat([-t[..., size // 2 :], t[..., : size // 2]], -1) * sin for t in (q, k))
            added += [k, v]
            k, v = (torch.cat(pair, 2).repeat_interleave(heads // shared_heads, 1) for pair in ((keys, k), (values, v)))
            x = x + each["o"](F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
            normal = each["second"](x)
            x = x + each["down"](F.silu(each["gate"](normal)) * each["up"](normal))
        return parts["head"](parts["norm"](x)), *added

    parts = {"embed": nn.Embedding(8000, width), "layers": nn.ModuleList(layer() for _ in range(depth))}
    parts |= {"norm": nn.RMSNorm(width, 1e-5), "head": nn.Linear(width, 8000, bias=False)}
    cache = [torch.randn(1, shared_heads, past, size) for _ in range(2 * depth)]
    return Wrap(nn.ModuleDict(parts), step).eval(), (torch.tensor([[7]]), torch.tensor([past]), *cache)


def workload(build: Callable[[], Network]) -> Workload:
    with torch.no_grad():
        network, inputs = build()
    return standard(f"{build.__name__}, seeded weights", network, [inputs], peer=True, rtol=1e-3, atol=1e-3)


BUILDERS: dict[str, Builder] = {
    build.__name__: functools.partial(workload, build)
    for build in (
        mobilenet_v3,
        efficientnet_b0,
        shufflenet_v2,
        regnet_x,
        convnext_atto,
        densenet,
        unet,
        image_generator,
        audio_convolutions,
        vit_tiny,
        llama_step,
        lstm,
        gru,
    )
}
