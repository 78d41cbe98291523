"""The part of the diffusion report that is about the scan itself: its shells, its noise and its motion."""

from typing import Any

import numpy as np
from PIL import Image

from cordseg.dti.result import DtiResult
from cordseg.report.chart import BLUE, INK, VERMILION, Curve, chart
from cordseg.report.figure import Figure, Label, Raster
from cordseg.report.markup import Markup, join, tag
from cordseg.report.page import note, section

WIDTH_PX, GUTTER_PX, HEADING_PX, ROW_PX, MAX_MAP_PX = 1200, 64, 28, 20, 400
STILL, MOVED, LOST = (20, 24, 32), (150, 215, 255), VERMILION


def scan_quality(result: DtiResult) -> Markup:
    summary: dict[str, Any] = result.summary
    if summary["b_values_used"] is None:
        return section("The scan", note("The maps were given finished. Their noise and motion are not known."))
    facts = [f"Fitted with b = {summary['b_values_used'].replace(';', ',')} s/mm²."]
    if summary["b_values_left_out"]:
        facts.append(f"Left out as too high: b = {summary['b_values_left_out'].replace(';', ',')} s/mm².")
    if summary["b0_snr"] is not None:
        facts.append(
            f"The cord's signal-to-noise ratio on one b0 is {summary['b0_snr']:.0f}, and the noise floor is "
            f"{summary['noise_floor_percent']:.0f}% of that signal."
        )
    if summary["lost_pictures"]:
        facts.append(f"Pictures that lost their signal: {summary['lost_pictures']}.")
    if summary["motion_corrected"] == "no":
        return section("The scan", tag("p", " ".join([*facts, "Motion was not corrected."])))
    if summary["largest_shift_mm"]:
        facts.append(
            f"The cord moved by {summary['motion_mm']:.2g} mm (root mean square), and by at most "
            f"{summary['largest_shift_mm']:.2g} mm. That was corrected."
        )
    else:
        facts.append("The cord lay still.")
    moved = summary["largest_shift_mm"] or summary["lost_pictures"]
    return section("The scan", tag("p", " ".join(facts)), _motion(result) if moved else None)


def _motion(result: DtiResult) -> Markup:
    """The shift of each volume as a chart, and of each picture as a map."""
    rows: Any = result.tables["motion"]
    slices, volumes = (list(dict.fromkeys(row[key] for row in rows)) for key in ("slice", "volume"))
    shifts = np.ma.masked_invalid(np.array([row["shift_mm"] for row in rows], float).reshape(len(slices), -1))
    dots = len(volumes) < 60
    curves = [
        Curve("Mean of the slices", BLUE, volumes, shifts.mean(axis=0).filled(np.nan), dots=dots),
        Curve("Largest", INK, volumes, shifts.max(axis=0).filled(np.nan), dash="2 3"),
    ]
    ticks = [(volume, str(volume)) for volume in volumes[:: len(volumes) // 16 + 1]]

    # A shift of a pixel or less never looks like a violent one.
    full_mm = max(float(shifts.filled(0).max()), min(result.upright_pixel_mm) / result.parameters.voxel_scale)
    colours = np.add(STILL, shifts.filled(0)[..., None] / full_mm * np.subtract(MOVED, STILL))
    colours[np.ma.getmaskarray(shifts)] = LOST
    height, width = min(ROW_PX * len(slices), MAX_MAP_PX), WIDTH_PX - GUTTER_PX
    figure = Figure(WIDTH_PX, HEADING_PX + height)
    figure.rasters.append(
        Raster(Image.fromarray(colours.astype(np.uint8)), (GUTTER_PX, HEADING_PX, WIDTH_PX, figure.height), True)
    )
    for volume, text in ticks:
        figure.labels.append(
            Label(GUTTER_PX + width * (volumes.index(volume) + 0.5) / len(volumes), HEADING_PX / 2, text)
        )
    for index in range(0, len(slices), -(-ROW_PX * len(slices) // height)):
        figure.labels.append(
            Label(GUTTER_PX / 2, HEADING_PX + height * (index + 0.5) / len(slices), str(slices[index]))
        )
    return join(
        chart(curves, "Volume", "Shift of the cord from b0, mm", size=(720, 150), x_ticks=ticks),
        figure.svg("The shift of each picture"),
        note(
            f"Volumes run across and slices down. Black is still, the lightest blue is {full_mm:.2g} mm, and red lost "
            "its signal. motion.csv has each picture."
        ),
    )
