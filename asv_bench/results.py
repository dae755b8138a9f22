"""The results of `compare`, as a table and as a chart."""

import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from asv_bench.contenders import Contender, Fastgini, ScikitLearn
from asv_bench.tables import STANDARD
from asv_bench.timing import format_table, format_time, geometric_mean

OURS, BASE = Fastgini.name, ScikitLearn.name
JOBS = {
    "tree": "tree, gini",
    "entropy": "tree, entropy",
    "forest": "random forest",
    "extra": "extra trees",
    "predict": "batch prediction",
}
COLOURS = {OURS: "#0b62b0", "fastest peer": "#e39a3b"}


class Result(NamedTuple):
    table: str
    job: str
    seconds: dict[str, float]  #: by library
    same: bool  #: fastgini's trees, or probabilities, are scikit-learn's

    def speedup(self, name: str = OURS) -> float:
        return self.seconds[BASE] / self.seconds[name]

    def best_peer_speedup(self) -> float | None:
        peers = [self.speedup(name) for name in self.seconds if name not in (OURS, BASE)]
        return max(peers, default=None)

    def lead(self) -> float | None:
        """How many times sooner than the fastest peer."""
        peer = self.best_peer_speedup()
        return None if peer is None else self.speedup() / peer


def setting(contenders: list[Contender]) -> str:
    """The processor and the versions."""
    import fastgini

    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    packages = dict.fromkeys(c.package for c in contenders if c.name != OURS)
    versions = ", ".join(f"{package} {version(package)}" for package in ["numpy", *packages])
    return (
        f"One thread of {model[1] if model else platform.machine()}. "
        f"Python {platform.python_version()}, fastgini {fastgini.__version__}, {versions}."
    )


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.1f}x"


def markdown(results: list[Result], names: list[str]) -> str:
    with_peers = len(names) > 2
    rows = [["job", "table", *names, f"vs {BASE}", *["vs fastest peer"] * with_peers, "same"]]
    for job, group in by_job(results).items():
        for result in group:
            cells = [format_time(result.seconds[n]) if n in result.seconds else "" for n in names]
            ratios = [times(result.speedup()), *[times(result.lead())] * with_peers]
            title = JOBS[job] if result is group[0] else ""
            rows.append([title, result.table, *cells, *ratios, "yes" if result.same else "NO"])
        for title, subset in mean_groups(group).items():
            cells = [
                times(mean([r.seconds.get(n) and r.speedup(n) for r in subset])) for n in names
            ]
            lead = [times(mean([result.lead() for result in subset]))] * with_peers
            rows.append(["", f"**{title}**", *cells, f"**{cells[-1]}**", *lead, ""])
    return format_table(rows, n_left=2)


def mean_groups(group: list[Result]) -> dict[str, list[Result]]:
    """The sets of tables that get a geometric mean of their speed-ups over scikit-learn."""
    groups = {}
    for title, wanted in ("standard", STANDARD), ("with fashion", (*STANDARD, "fashion")):
        subset = [result for result in group if result.table in wanted]
        if len(subset) == len(wanted):
            groups[f"geometric mean, {title}"] = subset
    return groups or {"geometric mean": group}


def mean(ratios: list[float | None]) -> float | None:
    """None unless there is a ratio for each table."""
    return None if None in ratios else geometric_mean(filter(None, ratios))


def by_job(results: list[Result]) -> dict[str, list[Result]]:
    groups = {job: [result for result in results if result.job == job] for job in JOBS}
    return {job: group for job, group in groups.items() if group}


def draw(results: list[Result], path: Path) -> None:
    """A panel for each job, with a bar for each table."""
    from matplotlib.figure import Figure

    groups = by_job(results)
    tables = list(dict.fromkeys(result.table for result in results))
    figure = Figure((1.2 + 2.2 * len(groups), 1.4 + 0.42 * len(tables)), layout="constrained")
    panels = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
    legend = {}
    for axes, (job, group) in zip(panels, groups.items(), strict=True):
        series = {OURS: [result.speedup() for result in group]}
        if any(peers := [result.best_peer_speedup() or 0 for result in group]):
            series["fastest peer"] = peers
        height = 0.8 / len(series)
        for i, (name, ratios) in enumerate(series.items()):
            places = [row - 0.4 + (i + 0.5) * height for row in range(len(group))]
            legend[name] = axes.barh(places, ratios, height, color=COLOURS[name])
            axes.bar_label(legend[name], [times(r or None) for r in ratios], padding=2, size=8)
        legend[BASE] = axes.axvline(1, color="0.3", linewidth=0.8, linestyle=":")
        axes.set(title=JOBS[job], xticks=[], yticks=range(len(tables)), yticklabels=tables)
        axes.margins(x=0.25)
        axes.tick_params(left=False)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.suptitle(f"Times sooner than {BASE}, on one thread")
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=150)
