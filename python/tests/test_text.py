"""Text generation, with a tiny model whose text `transformers` has recorded."""

import json
import signal
from typing import Any

import pytest
import rushlight
from conftest import ROOT

DATA = ROOT / "llm/tests/data"
PROMPT = "A rushlight is a very small torch: é, 灯."
# The bytes of a character that the limit cuts short are dropped.
RECORDED = {form: each["text"].rstrip("\ufffd") for form, each in json.loads((DATA / "qwen3.json").read_text()).items()}
GREEDY: dict[str, Any] = {"temperature": 0, "ignore_eos": True, "max_tokens": 24}


@pytest.fixture
def generator() -> rushlight.TextGenerator:
    return rushlight.TextGenerator(DATA / "qwen3.pte", DATA / "tokenizer.json")


def test_greedy_text_is_the_recorded_one(generator: rushlight.TextGenerator) -> None:
    assert "".join(generator.generate(PROMPT, **GREEDY)) == RECORDED["plain"]
    for _ in range(2):
        assert "".join(generator.chat(PROMPT, **GREEDY)) == RECORDED["chat"]
        generator.new_conversation()


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_an_interrupt_stops_a_text_and_the_next_is_right(generator: rushlight.TextGenerator) -> None:
    pieces = generator.generate("A", ignore_eos=True)
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.0002)
        list(pieces)
    signal.signal(signal.SIGALRM, handler)
    assert "".join(generator.generate(PROMPT, **GREEDY)) == RECORDED["plain"]


def test_an_earlier_text_gets_none_of_a_later_one(generator: rushlight.TextGenerator) -> None:
    earlier = generator.generate("A")
    generator.generate("B")
    with pytest.raises(rushlight.InvalidArgumentError, match="another text"):
        next(earlier)


def test_bad_arguments_are_refused_at_once(generator: rushlight.TextGenerator) -> None:
    with pytest.raises(rushlight.LimitError, match="context window"):
        generator.generate("é" * generator.context_window)
    with pytest.raises(rushlight.InvalidArgumentError, match="temperature"):
        generator.generate("A", temperature=-1)
    with pytest.raises(rushlight.ProgramError, match="not a language model"):
        rushlight.TextGenerator(ROOT / "examples/digits/model.pte", DATA / "tokenizer.json")
