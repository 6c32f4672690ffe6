"""The headline figures: the README's table, and the chart that shows every row behind them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from xml.sax.saxutils import escape

from . import tables
from .results import Row

WIDTH, LEFT, RIGHT, LINE = 860, 430, 50, 20
# The chart's axis is logarithmic, and a speed-up past either end is drawn at that end.
TICKS = [0.5, 1, 2, 4, 8, 16, 32]


@dataclass(frozen=True)
class Headline:
    work: str
    machine: str
    peers: Sequence[str]
    # The speed-ups of the rows, for each setting.
    speedups: dict[str, list[float]]


def machine(rows: Sequence[Row]) -> str:
    first = rows[0]
    return first.hardware if first.platform == "CUDA" else f"CPU, {first.platform}"


def speedups(rows: Sequence[Row]) -> list[float]:
    return [tables.speedup(row) for row in rows]


def dtype_of(row: Row) -> str:
    """A model that is raced on a GPU is named NETWORK-DTYPE-BATCH, or just NETWORK in float32."""
    return row.name.split("-")[1] if "-" in row.name else "float32"


def model_headlines(all_rows: Sequence[Row]) -> Iterator[Headline]:
    for table, kind in (("models", "float32 models"), ("int8", "int8 models"), ("gpu-models", "models")):
        plain = [row for row in tables.select(all_rows, table) if row.options.get("program") != "xnnpack.pte"]
        for platform, rows in tables.by_platform(plain).items():
            count = len({row.name.split()[0] for row in rows})
            settings = tables.grouped(rows, dtype_of) if platform == "CUDA" else tables.by_setting(rows)
            leads = {label: speedups(group) for label, group in settings.items()}
            yield Headline(f"{count} {kind}", machine(rows), tables.peers_of(rows), leads)


def language_headlines(all_rows: Sequence[Row]) -> Iterator[Headline]:
    rate = " decode tokens/s"
    raced = [row for row in tables.select(all_rows, "llm") if tables.peers_of([row], rate)]
    for rows in tables.by_platform(row for row in raced if row.name == "smollm2_4bit").values():
        leads = {phase: [tables.token_speedup(row, phase) for row in rows] for phase in ("prefill", "decode")}
        yield Headline("SmolLM2-135M, 4-bit", machine(rows), tables.peers_of(rows, rate), leads)


def firmware_headlines(all_rows: Sequence[Row]) -> Iterator[Headline]:
    leads: dict[str, list[float]] = {}
    for row in tables.select(all_rows, "firmware"):
        if peer := tables.cmsis_nn(row, all_rows):
            core = tables.CORES[str(row.options["core"])]
            leads.setdefault(core, []).append(peer.figures["instructions"] / row.figures["instructions"])
    if leads:
        yield Headline("MLPerf Tiny", "QEMU, by instructions", ["CMSIS-NN"], leads)


def operator_headlines(all_rows: Sequence[Row]) -> Iterator[Headline]:
    one_thread = [row for row in tables.select(all_rows, "ops") if row.options["threads"] == 1]
    for rows in tables.by_platform(tables.averaged_operators(one_thread)).values():
        leads = {"with `mode`": speedups(rows), "without `mode`": speedups(tables.without_mode(rows))}
        yield Headline("The core operators", machine(rows), tables.peers_of(rows), leads)


def headlines(rows: Sequence[Row]) -> list[Headline]:
    return [*model_headlines(rows), *language_headlines(rows), *firmware_headlines(rows), *operator_headlines(rows)]


def table(rows: Sequence[Row]) -> str:
    lines = []
    for headline in headlines(rows):
        means = (
            f"**{geometric_mean(leads):.2f}×** {label}".strip() for label, leads in headline.speedups.items() if leads
        )
        lines.append([headline.work, headline.machine, ", ".join(headline.peers), "; ".join(means)])
    return tables.markdown(["Work", "On", "Against the fastest of", "Speed-up"], lines, 4)


def position(speedup: float) -> float:
    share = math.log(speedup / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return round(LEFT + min(max(share, 0), 1) * (WIDTH - LEFT - RIGHT), 1)


def chart(rows: Sequence[Row]) -> str:
    """SVG, written directly so that it is the same bytes on every machine and can be checked."""
    series = [
        (" · ".join(filter(None, [headline.work, headline.machine, label.replace("`", "")])), leads)
        for headline in headlines(rows)
        for label, leads in headline.speedups.items()
        if leads
    ]
    bottom = LINE * (len(series) + 1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 2 * LINE}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for tick in TICKS:
        x = position(tick)
        parts.append(f'<path d="M{x} {LINE // 2}V{bottom - LINE // 2}" stroke="{"black" if tick == 1 else "#ddd"}"/>')
        label = f"≥{tick}×" if tick == TICKS[-1] else f"{tick}×"
        parts.append(f'<text x="{x}" y="{bottom + 4}" text-anchor="middle">{label}</text>')
    for index, (label, leads) in enumerate(series, 1):
        y = LINE * index
        mean = geometric_mean(leads)
        parts.append(f'<text x="{LEFT - 10}" y="{y + 4}" text-anchor="end">{escape(label)}</text>')
        dots = "".join(f'<circle cx="{position(lead)}" cy="{y}" r="4"/>' for lead in leads)
        parts.append(f'<g fill="#c9772b" fill-opacity="0.5">{dots}</g>')
        parts.append(f'<path d="M{position(mean)} {y - 7}v14" stroke="#222" stroke-width="3"/>')
        parts.append(f'<text x="{WIDTH - 4}" y="{y + 4}" text-anchor="end">{mean:.2f}×</text>')
    legend = "Speed-up over the fastest peer. A dot is one workload, and a bar is the geometric mean."
    parts.append(f'<text x="{WIDTH - 4}" y="{bottom + LINE + 8}" text-anchor="end">{legend}</text>')
    return "\n".join([*parts, "</svg>\n"])
