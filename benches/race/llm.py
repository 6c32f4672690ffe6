#!/usr/bin/env python3
"""Races `rushlight generate` against ExecuTorch on the same file, and against llama.cpp.

Each contender is a fresh process that reads one prompt and then picks tokens greedily. A time of
ours counts only if ExecuTorch, fed our tokens, finds them likely. llama.cpp runs the same model
as Q4_0 or F32, from make_gguf.py. On a GPU there are no peers, and Rushlight's CPU kernels judge
the tokens.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from check import call_folder
from peers.generate import CHUNK
from support import results

PEER = (sys.executable, Path(__file__).parent / "peers/generate.py")
STORY = (
    "A weather station on a remote hill runs from one small solar panel. Every ten minutes it "
    "reads the wind, the rain and the pressure, and a little network decides whether a storm is "
    "on its way. When the pressure falls quickly, it warns the farms in the valley. "
)
# The geometric mean of our tokens' ranks. Rounding moves a 4-bit model's logits by about 0.7, and
# llama.cpp's tokens score up to 1.3, so this catches only nonsense: check.py is the finer test.
WORST_MEAN_RANK = 1.35
# A loop predicts itself, so the opening tokens are judged apart.
OPENING, WORST_OPENING_RANK = 6, 4

Report = dict[str, Any]


def launch(command: Sequence[object]) -> Report:
    """The JSON that `command` prints, with its wall time and peak memory."""
    started = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    report: Report = json.loads(printed)
    return {"peak_mib": usage.ru_maxrss / 1024, "wall_s": time.perf_counter() - started} | report


def peer_commands(args: argparse.Namespace, prompt: list[int]) -> dict[str, list[object]]:
    program = args.folder / "model.pte"
    work = [json.dumps(prompt), "--threads", args.threads, "--max-tokens", args.tokens]
    commands: dict[str, list[object]] = {}
    # Only the start is read, because a child's peak memory counts this process's.
    with program.open("rb") as file:
        is_delegated = b"XnnpackBackend" in file.read(1 << 24)
    if is_delegated:  # ExecuTorch is far too slow without it.
        commands["ExecuTorch"] = [*PEER, program, *work]
    for gguf in args.folder.glob("*.gguf"):
        commands["llama.cpp"] = [*PEER, gguf, *work]
    return commands


def ranks_on_the_cpu(args: argparse.Namespace, prompt: list[int], tokens: list[int]) -> list[int]:
    """The rank of each of `tokens` among the logits that `rushlight run` gives after those before it."""
    steps = [(prompt[at : at + CHUNK], at) for at in range(0, len(prompt), CHUNK)]
    last_chunk = len(steps) - 1
    steps += [([token], len(prompt) + index) for index, token in enumerate(tokens[:-1])]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [args.bin.absolute(), "run", args.folder / "model.pte", "--out", folder / "out"]
        for call, (ids, position) in enumerate(steps):
            inputs = [folder / f"ids{call}.npy", folder / f"position{call}.npy"]
            np.save(inputs[0], np.array([ids], np.int64))
            np.save(inputs[1], np.array([position], np.int64))
            command += ["--then", *inputs] if call else inputs
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        ranks = []
        for call, token in enumerate(tokens, last_chunk):
            logits = np.load(call_folder(folder / "out", call) / "output0.npy").ravel()
            # A tie counts against the token, so that constant logits vouch for nothing.
            ranks.append(int(logits.size - (logits < logits[token]).sum()))
    return ranks


def check(args: argparse.Namespace, prompt: list[int], rounds: Sequence[Report]) -> None:
    """Exits unless the timed processes did all the work, timed all of it, and picked likely tokens."""
    tokens = rounds[0]["tokens"]
    for report in rounds:
        if report["prompt_tokens"] != prompt or report["tokens"] != tokens or len(tokens) != args.tokens:
            sys.exit("Rushlight read another prompt, or made other tokens in another round, or too few")
    first = rounds[0]
    unreported = first["wall_s"] - first["load_s"] - first["prefill_s"] - first["decode_s"]
    exit_seconds = 1.5 if args.device == "cuda" else 0.3
    if not 0 <= unreported < exit_seconds + 0.1 * first["wall_s"]:
        sys.exit(f"Rushlight's times leave out {unreported:.2f} s")
    if args.device == "cuda":
        ranks = ranks_on_the_cpu(args, prompt, tokens)
    else:
        ranks = launch([*PEER, args.folder / "model.pte", json.dumps(prompt), "--rank", json.dumps(tokens)])["ranks"]
    overall = statistics.geometric_mean(ranks)
    opening = statistics.geometric_mean(ranks[:OPENING])
    if overall > WORST_MEAN_RANK or opening > WORST_OPENING_RANK:
        sys.exit(f"the reference ranks our tokens {ranks}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    results.add_binary_option(parser)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=1, metavar="N")
    parser.add_argument("--rounds", type=int, default=3, metavar="N")
    parser.add_argument("--repeat", type=int, default=2, help="the prompt is 55 tokens times this")
    parser.add_argument("--tokens", type=int, default=64, help="how many to generate")
    parser.add_argument("--min-prefill", type=float, default=0, help="fail under this speed-up")
    parser.add_argument("--min-decode", type=float, default=0, help="fail under this speed-up")
    parser.add_argument("--max-mib", type=float, default=1e9, help="fail over this peak memory")
    parser.add_argument("folder", type=Path, metavar="DIR", help="smollm2_4bit or smollm2_plain")
    results.add_record_options(parser)
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    packages = ["executorch", "llama-cpp-python"] if args.device == "cpu" else []
    recorder = results.Recorder(args.record, results.Machine.of(args.device), packages, args.bin)
    tokenizer = args.folder / "tokenizer.json"
    text = STORY * args.repeat + "One night"
    ours = [args.bin.absolute(), "generate", args.folder / "model.pte", "--tokenizer", tokenizer, "--prompt", text]
    ours += ["--device", args.device, "--threads", args.threads, "--max-tokens", args.tokens]
    ours += ["--temperature", 0, "--ignore-eos", "--json"]
    if args.device == "cuda":
        prompt = launch(ours)["prompt_tokens"]  # This also fills the kernel cache.
        commands = {results.OURS: ours}
    else:
        from tokenizers import Tokenizer

        prompt = Tokenizer.from_file(str(tokenizer)).encode(text).ids
        commands = peer_commands(args, prompt) | {results.OURS: ours}

    rounds = [{name: launch(command) for name, command in commands.items()} for _ in range(args.rounds)]
    prefill, decode, peak = {}, {}, {}
    for name in commands:
        prefill[name] = len(prompt) / statistics.median(each[name]["prefill_s"] for each in rounds)
        # The prompt's last logits give the first token.
        decode[name] = (args.tokens - 1) / statistics.median(each[name]["decode_s"] for each in rounds)
        peak[name] = statistics.median(each[name]["peak_mib"] for each in rounds)
        print(f"{name}: prefill {prefill[name]:.0f}, decode {decode[name]:.1f} tokens/s, {peak[name]:.0f} MiB")
    check(args, prompt, [each[results.OURS] for each in rounds])

    measures = {"prefill tokens/s": prefill, "decode tokens/s": decode, "peak MiB": peak}
    figures = {f"{name} {measure}": values[name] for name in commands for measure, values in measures.items()}
    recorder.add(
        "llm", args.folder.resolve().name, figures, prompt=len(prompt), threads=args.threads, tokens=args.tokens
    )
    if len(commands) == 1:
        return int(peak[results.OURS] > args.max_mib)
    prefill_lead = prefill.pop(results.OURS) / max(prefill.values())
    decode_lead = decode.pop(results.OURS) / max(decode.values())
    print(f"speed-up over the fastest peer: prefill {prefill_lead:.2f}, decode {decode_lead:.2f}")
    return int(prefill_lead < args.min_prefill or decode_lead < args.min_decode or peak[results.OURS] > args.max_mib)


if __name__ == "__main__":
    sys.exit(main())
