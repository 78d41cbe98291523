"""The page of a comparison over a cohort, with its Bland-Altman plots."""

import re
from collections.abc import Sequence
from typing import Any

from cordseg.comparison.reliability import AREA, LIMITS_SDS, MIN_SCANS, VOLUME, PairedSizes
from cordseg.report.chart import BLUE, INK, VERMILION, Chart, Curve
from cordseg.report.markup import join, tag
from cordseg.report.page import TableColumn, column, document, mean_column, note, table
from cordseg.report.words import interval, number

TITLES = {VOLUME: "volume, mm³", AREA: "mean area, mm²"}


def _with_interval(name: str, title: str) -> TableColumn:
    def text(row: Any) -> Any:
        return number(row[name], 3), tag("small", interval(row[f"{name}_ci_low"], row[f"{name}_ci_high"], 3))

    return TableColumn(title, "95% interval", text)


COLUMNS = (
    *(column(name, name.capitalize()) for name in ("segment", "first", "second")),
    column("n", "Scans", decimals=0),
    mean_column("dice_mean", "dice_sd", "Dice", "mean ± SD"),
    TableColumn("Size", "", lambda row: TITLES[row["measure"]]),
    _with_interval("icc", "ICC"),
    _with_interval("bias", "Bias"),
    TableColumn("Limits of agreement", "", lambda row: number(interval(row["limit_low"], row["limit_high"], 3))),
)


def _plot(paired: PairedSizes) -> Chart:
    figures, means = paired.figures, paired.sizes.mean(1)
    ends = [means.min(), means.max()]
    series = [
        Curve("Scan", BLUE, means, paired.sizes[:, 0] - paired.sizes[:, 1], dots=True, joined=False),
        Curve("Bias", INK, ends, [figures["bias"]] * 2),
        Curve(f"± {LIMITS_SDS} SD", VERMILION, ends, [figures["limit_low"]] * 2, dash="6 3"),
        Curve("", VERMILION, ends, [figures["limit_high"]] * 2, dash="6 3"),
    ]
    x_title = f"{figures['segment']}: {TITLES[paired.measure]} (mean of the two)"
    return Chart(series, x_title, f"{figures['first']} minus {figures['second']}", (350, 240))


def page_and_plots(sizes: Sequence[PairedSizes]) -> tuple[str, dict[str, str]]:
    """The page, and each plot as an SVG file by its name."""
    plots, figures = {}, []
    for count, paired in enumerate(sizes, 1):
        words = re.sub(r"[^a-z0-9]+", "-", paired.figures["segment"].casefold())[:40]
        name, chart = f"bland-altman-{count}-{words}-{paired.measure}.svg", _plot(paired)
        plots[name] = chart.file()
        figures.append(chart.figure(tag("a", "SVG", href=name, class_="screen-only")))
    scans = len({row["scan"] for paired in sizes for row in paired.rows})
    body = join(
        tag("header", tag("b", "Agreement between raters")),
        tag("h1", f"Agreement over {scans} scan{'s' * (scans > 1)}"),
        table([paired.figures for paired in sizes], COLUMNS),
        note(
            "ICC(2,1): two-way random effects, absolute agreement, single ratings. The bias is the mean of the first "
            f"rater's size minus the second's, and the limits lie {LIMITS_SDS} SD to each side of it. They need "
            f"{MIN_SCANS} scans, and take each scan for a different subject. agreement.csv has every scan."
        ),
        tag("h2", "Bland-Altman plots"),
        tag("div", figures, class_="charts"),
    )
    return document("Agreement between raters", body, ""), plots
