"""Draws docs/speed-ups.svg from the tables of docs/performance.md: one panel for each that has a Speed-up column."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[2] / "docs"


def tables() -> dict[str, dict[str, float]]:
    found: dict[str, dict[str, float]] = {}
    for section in (DOCS / "performance.md").read_text().split("\n## ")[1:]:
        for table in re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE):
            header, _, *rows = ([cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table.splitlines())
            if "Speed-up" in header:
                found[section.splitlines()[0]] = {
                    row[0].replace("`", ""): float(row[header.index("Speed-up")]) for row in rows
                }
    return found


def main() -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 8})
    panels = tables()
    heights = [len(rows) + 2 for rows in panels.values()]
    size = (8, 0.16 * sum(heights) + 1)
    figure, axes = plt.subplots(len(panels), height_ratios=heights, figsize=size, sharex=True, layout="constrained")
    for axis, (title, rows) in zip(axes, panels.items(), strict=True):
        bars = axis.barh(list(rows), [speedup - 1 for speedup in rows.values()], left=1, color="#c9772b")
        axis.bar_label(bars, [f"{speedup:.3g}×" for speedup in rows.values()], padding=2)
        axis.axvline(1, color="black", linewidth=0.8)
        axis.set(title=title, xscale="log", xlim=(0.04, 2000), ylim=(len(rows) - 0.4, -0.6))
    axes[-1].set_xlabel("Speed-up over the fastest peer")
    figure.savefig(DOCS / "speed-ups.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
