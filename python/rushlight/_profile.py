"""Where a method's time goes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Cost:
    """The calls and the time of one operator or node, in a mean run."""

    name: str
    calls: float
    seconds: float


@dataclass(frozen=True, repr=False)
class Profile:
    """The cost of each operator, the slowest first, and of each node in order. It prints as a table of operators."""

    operators: tuple[Cost, ...]
    nodes: tuple[Cost, ...]

    @classmethod
    def of(cls, steps: Iterable[tuple[int, str, str, float]], runs: int) -> Self:
        """From the index, operator, description and seconds of each call in `runs` runs."""
        operators: dict[str, Cost] = {}
        nodes: dict[int, Cost] = {}

        def plus(cost: Cost | None, name: str, seconds: float) -> Cost:
            return Cost(cost.name, cost.calls + 1, cost.seconds + seconds) if cost else Cost(name, 1, seconds)

        def means(costs: Iterable[Cost]) -> tuple[Cost, ...]:
            return tuple(Cost(cost.name, cost.calls / runs, cost.seconds / runs) for cost in costs)

        for index, operator, description, seconds in steps:
            operators[operator] = plus(operators.get(operator), operator, seconds)
            nodes[index] = plus(nodes.get(index), description, seconds)
        slowest_first = sorted(operators.values(), key=lambda cost: -cost.seconds)
        return cls(means(slowest_first), means(nodes[index] for index in sorted(nodes)))

    @property
    def seconds(self) -> float:
        """The time in all kernels."""
        return sum(cost.seconds for cost in self.operators)

    def __repr__(self) -> str:
        total = self.seconds
        lines = [f"{'µs':>12} {'%':>6} {'calls':>6}  operator"]
        for cost in self.operators:
            share = 100 * cost.seconds / total if total else 0
            lines.append(f"{cost.seconds * 1e6:12.1f} {share:6.1f} {cost.calls:6g}  {cost.name}")
        return "\n".join([*lines, f"{total * 1e6:12.1f} {'':13}  total"])
