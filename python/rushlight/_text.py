"""Language models."""

import numbers
from collections.abc import Iterable, Iterator
from typing import Any

from rushlight import _native
from rushlight._errors import InvalidArgumentError
from rushlight._settings import Path, Settings, Source, path, whole_number


class TextGenerator:
    """A language model with its `tokenizer.json`. It makes one text at a time. The other arguments are `Model`'s."""

    def __init__(
        self,
        program: Source,
        tokenizer: Path,
        *,
        data: Source | Iterable[Source] = (),
        device: Any = "cpu",
        threads: int | None = None,
        memory_limit: int | None = None,
    ) -> None:
        settings = Settings(program, data, device, threads, memory_limit=memory_limit)
        self._native = _native.Generator(settings, path("tokenizer", tokenizer))

    @property
    def context_window(self) -> int:
        """The most tokens that the model can read: a prompt and what follows it."""
        return self._native.context_window

    def generate(
        self,
        prompt: str,
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        seed: int = 0,
        ignore_eos: bool = False,
    ) -> Iterator[str]:
        """Continues `prompt`, in pieces of whole characters. The model runs only as they are asked for.

        Args:
            max_tokens: Stops after this many. By default the text ends with an end token or a full context window.
            temperature: Divides the logits, by 0.8 unless given. At 0 the likeliest token is always taken.
            top_p: Draws from the likeliest tokens whose probabilities add up to this, which is 0.9 unless given.
            seed: The same seed gives the same text.
            ignore_eos: Goes on past the model's end tokens.
        """
        return self._start(prompt, False, max_tokens, temperature, top_p, seed, ignore_eos)

    def chat(
        self,
        message: str,
        *,
        max_tokens: int | None = None,
        temperature: float | None = None,
        top_p: float | None = None,
        seed: int = 0,
        ignore_eos: bool = False,
    ) -> Iterator[str]:
        """Adds `message` to the conversation and gives the reply, by the chat template beside the tokenizer."""
        return self._start(message, True, max_tokens, temperature, top_p, seed, ignore_eos)

    def new_conversation(self, system_prompt: str | None = None) -> None:
        """Forgets the conversation. The next starts with `system_prompt`, or else with the template's own."""
        self._native.new_conversation(None if system_prompt is None else _text(system_prompt))

    def _start(
        self,
        prompt: str,
        is_chat: bool,
        max_tokens: int | None,
        temperature: float | None,
        top_p: float | None,
        seed: int,
        ignore_eos: bool,
    ) -> Iterator[str]:
        if not all(each is None or isinstance(each, numbers.Real) for each in (temperature, top_p)):
            raise InvalidArgumentError("`temperature` and `top_p` must be numbers")
        limit = None if max_tokens is None else whole_number("max_tokens", max_tokens)
        seed = whole_number("seed", seed)
        return self._pieces(
            self._native.start(_text(prompt), is_chat, limit, temperature, top_p, seed, bool(ignore_eos))
        )

    def _pieces(self, text: int) -> Iterator[str]:
        # Python gets a turn after each token, even one with no text, and so sees Ctrl-C.
        while (piece := self._native.advance(text)) is not None:
            if piece:
                yield piece

    def __repr__(self) -> str:
        return f"<rushlight.TextGenerator with a context window of {self.context_window} tokens>"


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise InvalidArgumentError(f"a prompt must be a str, but is a {type(value).__name__}")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InvalidArgumentError(f"the prompt is not valid Unicode: {error}") from None
    return value
