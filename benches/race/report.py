#!/usr/bin/env python3
"""Makes the tables and the chart of the README and the manual from benches/results.jsonl.

A table goes between the lines `<!-- table: NAME -->` and `<!-- end -->`. Needs only the standard library.
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from support import results, summary, tables

MARKED = re.compile(r"^(<!-- table: (\S+) -->\n).*?^(<!-- end -->)$", re.MULTILINE | re.DOTALL)
TABLES = tables.TABLES | {"summary": summary.table}


def documents(rows: Sequence[results.Row]) -> dict[Path, str]:
    """What each file should hold."""
    texts = {results.ROOT / "docs/speed-ups.svg": summary.chart(rows)}
    for page in [results.ROOT / "README.md", *results.ROOT.glob("docs/*.md")]:
        texts[page] = MARKED.sub(
            lambda found: f"{found[1]}\n{TABLES[found[2]](rows)}\n\n{found[3]}", page.read_text(encoding="utf-8")
        )
    return texts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--check", action="store_true", help="change nothing, and fail if a file is out of date")
    action.add_argument("--list", action="store_true", help="count the rows by table, machine and binary")
    action.add_argument("--merge", nargs="+", type=Path, default=[], metavar="FILE", help="first add these files' rows")
    args = parser.parse_args()

    for path in args.merge:
        results.merge(results.RESULTS, results.read(path))
    rows = results.read(results.RESULTS)
    if args.list:
        runs = Counter(f"{row.table:11}{row.binary or '-':9}{row.hardware} {row.options or ''}" for row in rows)
        print("\n".join(f"{count:3} {run}" for run, count in runs.items()))
        return 0
    stale = {path: text for path, text in documents(rows).items() if path.read_text(encoding="utf-8") != text}
    for path, text in stale.items():
        if args.check:
            print(f"{path.relative_to(results.ROOT)} is out of date: run benches/race/report.py", file=sys.stderr)
        else:
            path.write_text(text, encoding="utf-8")
    return int(args.check and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
