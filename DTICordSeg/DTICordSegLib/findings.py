"""A result in a few sentences."""

from slicer.i18n import tr as _

from cordseg.dti.result import DtiResult


def headline(result: DtiResult) -> str:
    summary = result.summary
    if summary["epicentre_slice"] is None:
        text = _(
            "No lesion. Ventrolateral white matter in the middle slice: {area:.3g} mm², {percent:.0f}% of the cord."
        )
    else:
        text = _("Spared white matter at the epicentre (slice {slice}): {area:.3g} mm², {percent:.0f}% of the cord.")
    return text.format(
        slice=summary["epicentre_slice"],
        area=summary["epicentre_spared_white_matter_area_mm2"],
        percent=summary["epicentre_spared_white_matter_percent"],
    )


def details(result: DtiResult) -> str:
    summary = result.summary
    if summary["epicentre_slice"] is None:
        return ""
    if summary["lesion_reaches_end"] == "yes":
        text = _("The lesion is at least {length:.3g} mm long, and holds {blood:.3g} mm³ of hemorrhage.")
    else:
        text = _("The lesion is {length:.3g} mm long, and holds {blood:.3g} mm³ of hemorrhage.")
    return text.format(length=summary["lesion_length_mm"], blood=summary["hemorrhage_volume_mm3"])
