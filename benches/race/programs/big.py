"""Full-size models. Their folders are too large to commit."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .common import (
    Builder,
    Inputs,
    Workload,
    Wrap,
    capture,
    lower_to_onnx,
    lower_to_xnnpack,
    settle_batch_norm,
    standard,
)

SENTENCE = "The sensor wakes the main processor only when it hears its name."
PARAGRAPH = (
    "A weather station on a remote hill runs from one small solar panel. Every ten minutes it "
    "reads the wind, the rain and the pressure, and a little network decides whether a storm is "
    "on its way. Most of the time nothing happens and the radio stays off, which is why the "
    "battery lasts through the winter. When the pressure falls quickly, the station sends a short "
    "warning to the farms in the valley, and the shepherds bring their animals down before dark. "
    "Nobody has climbed up to repair it in four years, although the birds have built a nest under "
    "the antenna and the paint has long since peeled from the door. Next spring the council hopes "
    "to put a second one on the northern ridge, where the fog arrives first."
)


def photos(size: int = 224) -> Tensor:
    """scikit-learn's two sample photographs, square and normalised as for ImageNet."""
    from sklearn.datasets import load_sample_images

    pixels = torch.stack([torch.tensor(image) for image in load_sample_images().images])
    pixels = pixels.permute(0, 3, 1, 2) / 255
    height, width = pixels.shape[2:]
    square = pixels.narrow(3, (width - height) // 2, height)
    resized = F.interpolate(square, size=size, mode="bilinear", antialias=True)
    mean = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
    deviation = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
    return ((resized - mean) / deviation).contiguous()


def photo_calls(size: int = 224) -> list[Inputs]:
    return [(photo[None].clone(),) for photo in photos(size)]


def untrained_classifier(model: nn.Module, shift: float = 0.3) -> nn.Module:
    """An image classifier with seeded weights whose logits depend on the image."""
    batch = photos()
    batch = torch.cat([batch, batch.flip(1), batch.flip(2), -batch])
    return settle_batch_norm(model, batch, shift)


def text_calls(name: str) -> list[Inputs]:
    """Token ids and mask of a full 128 tokens, a short sentence, and that sentence padded."""
    from transformers import AutoTokenizer

    tokenize = AutoTokenizer.from_pretrained(name)
    batches = [
        tokenize(PARAGRAPH, truncation=True, max_length=128, return_tensors="pt"),
        tokenize(SENTENCE, return_tensors="pt"),
        tokenize(SENTENCE, padding="max_length", max_length=32, return_tensors="pt"),
    ]
    assert batches[0].input_ids.shape == (1, 128)
    return [(batch.input_ids, batch.attention_mask) for batch in batches]


def text_shapes() -> tuple[object, ...]:
    """Dynamic shapes for a `Wrap` that takes token ids and a mask of up to 128 tokens."""
    length = torch.export.Dim("length", min=2, max=128)
    return (({1: length}, {1: length}),)


def pretrained_resnet18() -> nn.Module:
    import timm

    return timm.create_model("resnet18.a1_in1k", pretrained=True).eval()


def resnet18() -> Workload:
    about = "timm/resnet18.a1_in1k, 224x224"
    return standard(about, pretrained_resnet18(), photo_calls(), peer=True, atol=2e-4)


def resnet18_channels_last() -> Workload:
    model = pretrained_resnet18().to(memory_format=torch.channels_last)
    calls = [(x.contiguous(memory_format=torch.channels_last),) for (x,) in photo_calls()]
    workload = standard("resnet18 with input and weights in NHWC", model, calls, atol=2e-4)
    workload.executorch_fails = "run error 0x12: its batch norm accepts only NCHW"
    # The XNNPACK lowering asserts that weights are NCHW, so the peer gets only the input in NHWC.
    workload.xnnpack = lower_to_xnnpack(capture(pretrained_resnet18(), calls[0]))
    workload.onnx = lower_to_onnx(capture(pretrained_resnet18(), calls[0]))
    return workload


def mobilenet_v2() -> Workload:
    import torchvision

    model = untrained_classifier(torchvision.models.mobilenet_v2())
    about = "depthwise convolutions, 224x224, seeded weights"
    return standard(about, model, photo_calls(), peer=True, atol=2e-4)


MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def sentence_embedder() -> Wrap:
    from transformers import AutoModel

    def embed(model: nn.Module, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        tokens = model(input_ids=ids, attention_mask=mask).last_hidden_state
        weights = mask.unsqueeze(-1).to(tokens.dtype)
        return F.normalize((tokens * weights).sum(1) / weights.sum(1)), tokens

    return Wrap(AutoModel.from_pretrained(MINILM, add_pooling_layer=False), embed).eval()


def minilm() -> Workload:
    about = "all-MiniLM-L6-v2 with pooling, 2 to 128 tokens"
    model, calls = sentence_embedder(), text_calls(MINILM)
    return standard(about, model, calls, dynamic_shapes=text_shapes(), peer=True, atol=1e-4)


def distilgpt2() -> Workload:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "distilbert/distilgpt2"
    ids = AutoTokenizer.from_pretrained(name)(PARAGRAPH, return_tensors="pt").input_ids
    model = Wrap(
        AutoModelForCausalLM.from_pretrained(name),
        lambda gpt, tokens: gpt(input_ids=tokens, use_cache=False).logits,
    ).eval()
    about = "prefill of 32 tokens, all logits"
    return standard(about, model, [(ids[:, :32].clone(),)], peer=True, atol=1e-3)


def whisper_encoder() -> Workload:
    from transformers import WhisperFeatureExtractor, WhisperModel

    name, rate = "openai/whisper-tiny", 16_000
    seconds = torch.arange(30 * rate) / rate
    phase = 2 * torch.pi * torch.cumsum(150 + 40 * torch.sin(2 * seconds), 0) / rate
    hum = sum(torch.sin(harmonic * phase) / harmonic for harmonic in range(1, 12))
    audio = 0.2 * hum * torch.sin(9 * seconds).relu() + 0.005 * torch.randn_like(seconds)
    extract = WhisperFeatureExtractor.from_pretrained(name)
    mel = extract(audio.numpy(), sampling_rate=rate, return_tensors="pt").input_features
    model = Wrap(
        WhisperModel.from_pretrained(name).encoder,
        lambda encoder, features: encoder(features).last_hidden_state,
    ).eval()
    about = "whisper-tiny encoder, 30 s of synthetic audio"
    return standard(about, model, [(mel.contiguous(),)], peer=True, rtol=1e-3, atol=5e-3)


BUILDERS: dict[str, Builder] = {
    build.__name__: build
    for build in (
        resnet18,
        resnet18_channels_last,
        mobilenet_v2,
        minilm,
        distilgpt2,
        whisper_encoder,
    )
}
