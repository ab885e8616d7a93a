"""Figures, and how they are printed."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean

COLUMNS = "  {:<56}{:>14}{:>14}{:>10}  {}"


@dataclass(frozen=True)
class Figure:
    """One measurement, of which less is better unless it is a rate."""

    label: str
    unit: str
    ours: float
    peer: float | None = None
    goal: float | None = None
    """How many times better than the peer we mean to be. Without a peer, the most that `ours` may be."""
    detail: bool = False
    """Printed only with --per-tool."""
    is_rate: bool = False

    def times_better(self, peer: float) -> float:
        return self.ours / peer if self.is_rate else peer / self.ours

    @property
    def missed(self) -> bool:
        if self.goal is None:
            return False
        return self.ours > self.goal if self.peer is None else self.times_better(self.peer) < self.goal

    def row(self) -> str:
        verdict = ""
        if self.goal is not None:
            goal = f"at most {self.goal:g} {self.unit}" if self.peer is None else f"{self.goal:g}x"
            verdict = f"{goal}: {'MISSED' if self.missed else 'met'}"
        peer, ratio = (
            ("", "") if self.peer is None else (self.amount(self.peer), f"{self.times_better(self.peer):.1f}x")
        )
        return COLUMNS.format(self.label, self.amount(self.ours), peer, ratio, verdict).rstrip()

    def amount(self, value: float) -> str:
        return f"{value:,.{0 if abs(value) >= 100 else 2}f} {self.unit}"


def print_heading(name: str, description: str) -> None:
    print(f"\n{name}: {description.strip()}")
    print(COLUMNS.format("", "fortitape", "peer", "better", "goal"), flush=True)


def per_call(
    label: str, ours: dict[str, float], peer: dict[str, float] | None = None, goal: float | None = None
) -> Iterator[Figure]:
    """From milliseconds by tool: the geometric mean, which carries the goal, the worst tool, and every tool."""
    peer_mean = geometric_mean(peer.values()) if peer else None
    yield Figure(f"{label}, mean of {len(ours)} tools", "ms", geometric_mean(ours.values()), peer_mean, goal)
    worst = max(ours, key=lambda tool: ours[tool] / (peer[tool] if peer else 1))
    yield Figure(f"  worst: {worst}", "ms", ours[worst], peer[worst] if peer else None)
    for tool in ours:
        yield Figure(f"    {tool}", "ms", ours[tool], peer[tool] if peer else None, detail=True)
