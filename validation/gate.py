"""Run the scorers, and fail if a figure is worse than in docs/scores.md by more than its noise.

With `--record`, that page takes the figures of this run instead.
"""

import argparse
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SCORERS_FOLDER = ROOT.parent / "shared" / "acceptance"
SCORERS = ("cervical.py", "findings.py", "sections.py", "dti.py", "laboratory.py")
PAGE = ROOT / "docs" / "scores.md"
MARK = "<!-- From here on, made by: python -m validation.gate --record -->\n"

PRINTED = re.compile(r"(?m)^(\S.*?) +(-?[\d.]+) +n=(\d+) +bar ([<>]=) (\S+)")
RECORDED = re.compile(r"(?m)^\| (.*?) \| (-?[\d.]+) \| (\d+) \| ([<>]=) ([\d.]+)")
ROUNDING = 0.001
OVERLAP_NOISE, ERROR_NOISE_OF_BAR = 0.003, 0.05


@dataclass(frozen=True)
class Score:
    name: str
    value: float
    count: int
    side: str
    """`>=` if more is better, else `<=`."""
    bar: float

    @property
    def noise(self) -> float:
        """The scorers are seeded, but another processor's rounding can tip a case that lies on a limit."""
        if self.name.endswith("share"):
            return 0 if self.bar in (0, 1) else 1 / self.count
        return OVERLAP_NOISE if self.side == ">=" else ERROR_NOISE_OF_BAR * self.bar

    def worse_by(self, value: float) -> float:
        """How far this falls short of a value; negative if it is better."""
        return value - self.value if self.side == ">=" else self.value - value


Scores = Mapping[str, Score]


def scores_in(text: str, pattern: re.Pattern[str]) -> Scores:
    return {name: Score(name, float(v), int(n), side, float(bar)) for name, v, n, side, bar in pattern.findall(text)}


def regressions(recorded: Scores, measured: Scores) -> Iterator[str]:
    for name, before in recorded.items():
        if name not in measured:
            yield f"{name}: no longer measured"
        elif measured[name].worse_by(before.value) > before.noise + ROUNDING:
            yield f"{name}: {measured[name].value:g}, and {before.value:g} is recorded"


def table(scores: Scores) -> str:
    rows = (
        f"| {own.name} | {own.value:.3f} | {own.count} | {own.side} {own.bar:g}"
        f"{', **short**' * (own.worse_by(own.bar) > 0)} | {own.noise:.3f} |\n"
        for own in scores.values()
    )
    return "| Figure | Value | n | Bar | Noise |\n|---|---|---|---|---|\n" + "".join(rows)


def run(scorer: str) -> Scores:
    command = shlex.join([sys.executable, "-m", "cordseg"])
    line = [sys.executable, str(SCORERS_FOLDER / scorer), "--command", command]
    printed = subprocess.run(line, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False).stdout
    print(f"## {scorer}\n\n{printed}", flush=True)
    return scores_in(printed, PRINTED) or sys.exit(f"{scorer} gave no figures.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m validation.gate", description=__doc__)
    parser.add_argument("scorers", nargs="*", metavar="SCORER", help=f"{', '.join(SCORERS)}; all by default")
    parser.add_argument("--record", action="store_true")
    arguments = parser.parse_args()
    if not SCORERS_FOLDER.is_dir():
        print("The scorers are skipped: they are not at ../shared/acceptance.")
        return 0
    introduction, _, tables = PAGE.read_text(encoding="utf-8").partition(MARK)
    sections = (section.partition("`") for section in tables.split("\n## `")[1:])
    recorded = {scorer: scores_in(text, RECORDED) for scorer, _, text in sections}
    measured = {scorer: run(scorer) for scorer in arguments.scorers or SCORERS}
    if arguments.record:
        tables = "".join(f"\n## `{scorer}`\n\n{table(scores)}" for scorer, scores in (recorded | measured).items())
        PAGE.write_text(introduction + MARK + tables, encoding="utf-8")
        return 0
    fallen = [f"{scorer}: {line}" for scorer in measured for line in regressions(recorded[scorer], measured[scorer])]
    print("\n".join(fallen) or "No figure has fallen.")
    return int(bool(fallen))


if __name__ == "__main__":
    sys.exit(main())
