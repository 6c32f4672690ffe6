#!/usr/bin/env python3
"""Fetches a Llama, Qwen2 or Qwen3 model from the Hugging Face hub, and saves it as ExecuTorch's export_llm reads it.

FOLDER gets weights.pth and params.json for the exporter, and the tokenizer's files for Rushlight.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

FAMILIES: dict[str, dict[str, bool]] = {
    "llama": {},
    "qwen2": {"attention_qkv_bias": True},
    "qwen3": {"use_qk_norm": True, "qk_norm_before_rope": True},
}
RENAMED = {
    "model.embed_tokens": "tok_embeddings",
    "lm_head": "output",
    "model.": "",
    "self_attn.q_proj": "attention.wq",
    "self_attn.k_proj": "attention.wk",
    "self_attn.v_proj": "attention.wv",
    "self_attn.o_proj": "attention.wo",
    "self_attn.q_norm": "attention.q_norm_fn",
    "self_attn.k_norm": "attention.k_norm_fn",
    "mlp.gate_proj": "feed_forward.w1",
    "mlp.down_proj": "feed_forward.w2",
    "mlp.up_proj": "feed_forward.w3",
    "input_layernorm": "attention_norm",
    "post_attention_layernorm": "ffn_norm",
}


def renamed(name: str) -> str:
    for old, new in RENAMED.items():
        name = name.replace(old, new)
    return name


def params(config: Any) -> dict[str, Any]:
    if config.model_type not in FAMILIES:
        raise SystemExit(f"the model is a {config.model_type}, which is not among {', '.join(FAMILIES)}")
    has_bias = getattr(config, "attention_bias", False) or getattr(config, "mlp_bias", False)
    has_window = getattr(config, "sliding_window", None)
    if config.rope_parameters["rope_type"] != "default" or config.hidden_act != "silu" or has_bias or has_window:
        raise SystemExit(
            "this script converts no scaled rotary embedding, sliding window, added bias or other activation"
        )
    return FAMILIES[config.model_type] | {
        "dim": config.hidden_size,
        "hidden_dim": config.intermediate_size,
        "n_heads": config.num_attention_heads,
        "n_kv_heads": config.num_key_value_heads,
        "head_dim": getattr(config, "head_dim", config.hidden_size // config.num_attention_heads),
        "n_layers": config.num_hidden_layers,
        "vocab_size": config.vocab_size,
        "norm_eps": config.rms_norm_eps,
        "rope_theta": config.rope_parameters["rope_theta"],
        "use_hf_rope": True,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a name on the hub, or a folder")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    args = parser.parse_args()

    model = AutoModelForCausalLM.from_pretrained(args.name, dtype=torch.float32)
    sizes = params(model.config)
    AutoTokenizer.from_pretrained(args.name).save_pretrained(args.folder)
    model.generation_config.save_pretrained(args.folder)
    (args.folder / "params.json").write_text(json.dumps(sizes))
    torch.save({renamed(name): weight for name, weight in model.state_dict().items()}, args.folder / "weights.pth")


if __name__ == "__main__":
    main()
