"""What the columns of a diffusion batch mean."""

from cordseg.cohort.animal_measures import OUTRUNS, PROFILED_REGIONS
from cordseg.cohort.overview import Listed, Overview

PARTS = {
    "cord": "the cord, with any hemorrhage or cyst",
    "cord_without_hemorrhage": "the cord without hemorrhage",
    "hemorrhage": "hemorrhage",
    "cyst": "cyst",
    "spared_white_matter": "spared ventral and lateral white matter",
    "left_spared_white_matter": "spared white matter left of the midline",
    "right_spared_white_matter": "spared white matter right of the midline",
    "dorsal_column": "the dorsal column",
    "gray_or_injured": "gray or injured matter",
}
TENSOR = {
    "ad": ("axial diffusivity", "_um2_ms"),
    "rd": ("radial diffusivity", "_um2_ms"),
    "md": ("mean diffusivity", "_um2_ms"),
    "fa": ("fractional anisotropy", ""),
    "ra": ("relative anisotropy", ""),
}
AT_THE_EPICENTRE = "at the epicentre, or in the middle slice where there is no lesion"

OF_PARTS = {
    name: meaning
    for stem, part in PARTS.items()
    for name, meaning in {
        f"{stem}_area_mm2": f"The area of {part} in the slice.",
        f"{stem}_percent": f"The share of the cord's area that is {part}.",
        f"{stem}_volume_mm3": f"The volume of {part} within the scan.",
        f"{stem}_common_volume_mm3": f"The volume of {part} over the stretch that all scans of the level cover.",
        f"epicentre_{stem}_area_mm2": f"The area of {part} {AT_THE_EPICENTRE}.",
        f"epicentre_{stem}_percent": f"The share of the cord's area that is {part}, {AT_THE_EPICENTRE}.",
    }.items()
}
OF_THE_TENSOR = {
    f"{lead}{stem}_{statistic}{unit}": f"The {word} of the {quantity} over the voxels of {place}."
    for stem, (quantity, unit) in TENSOR.items()
    for statistic, word in (("mean", "mean"), ("sd", "sample standard deviation"))
    for lead, place in {
        "": "the region",
        "epicentre_spared_white_matter_": f"{PARTS['spared_white_matter']} {AT_THE_EPICENTRE}",
        **{f"{part}_": PARTS[part] for part in PROFILED_REGIONS.values()},
    }.items()
}
OF_A_SCAN = {
    "slice": "The slice's index in the file, from 0.",
    "distance_mm": "From the epicentre, or from the middle slice where there is no lesion. Positive towards the head.",
    "cord_found": "yes if the slice has a cord.",
    "in_lesion": "yes if the slice is in the lesion.",
    "region": "The part of the cord.",
    "voxels": "The region's voxels that have a tensor.",
    "area_mm2": "The region's area in the slice.",
    "volume_mm3": "The region's volume within the scan.",
    "slices": "The number of slices.",
    "slices_with_cord": "The number of slices that have a cord.",
    "epicentre_slice": "The injured slice with the least share of white matter. Empty if none is injured.",
    "lesion_length_mm": "The run of injured slices around the epicentre. A lower bound if it reaches the scan's end.",
    "lesion_reaches_end": "yes if the lesion reaches the first or last slice, so that its length is a lower bound.",
    "dorsal_side": "The header's name for the side that was taken as dorsal.",
    "lesion_side": "left, right or both. Empty if there is no lesion.",
    "dorsal_column_degeneration": "yes if the slice lies beyond the lesion and has lost only its dorsal column.",
    "dorsal_column_degeneration_length_mm": "The length of such slices. It is no part of the lesion's length.",
    "unconfirmed_injured_slices": "The number of slices that look injured but are not in the lesion.",
    "low_ad_throughout": "yes if even the best slice's AD is too low for a living cord, so that none may be healthy.",
    "tilt_degrees": "The cord's angle to the slices' normal; for a scan, the mean. Areas are corrected for it.",
    "cords_found": "The number of cords in the scan.",
    "cord_number": "Which of the scan's cords the row is of.",
    "r_mm": "The position of the cord's centre, towards the header's right.",
    "a_mm": "The position of the cord's centre, towards the header's front.",
    "s_mm": "The position of the cord's centre, towards the header's head.",
}
OF_THE_ACQUISITION = {
    "left_out": "yes if lost signal or an artefact keeps the slice's white and gray matter out of every mean.",
    "slices_left_out": "The number of slices that are left out.",
    "b_values_used": "The shells that the tensor was fitted to.",
    "b_values_left_out": "The shells that it was not fitted to.",
    "b0_snr": "The cord's signal on one b0 image over the noise's standard deviation.",
    "noise_floor_percent": "The noise floor, as a share of the cord's b0 signal.",
    "motion_corrected": "yes if the volumes were moved back into place.",
    "motion_mm": "The root mean square shift of the volumes.",
    "largest_shift_mm": "The largest shift of any volume in any slice.",
    "lost_volumes": "The number of the slice's volumes that lost their signal.",
    "lost_pictures": "The number of volumes that lost their signal, summed over the slices.",
    "volume": "The volume's index in the file, from 0.",
    "b_value_s_mm2": "The volume's b-value.",
    "lost": "yes if the volume lost its signal in this slice.",
    "shift_mm": "How far the volume had moved in this slice.",
    "shift_right_mm": "The part of that shift towards the cord's right.",
    "shift_dorsal_mm": "The part of that shift towards the dorsal side.",
    "scale_right_percent": "The volume's stretch from left to right.",
    "scale_dorsal_percent": "The volume's stretch from ventral to dorsal.",
    "shear_percent": "The volume's shear.",
}
OF_GROUPS = {
    "level": "The spinal level, from the study sheet. Levels are never pooled.",
    "scans": "The number of scans that were averaged.",
    "needs_review": "true if one of the scans needs review.",
    "lower_bounds": "The row's measures that are only lower bounds, because the lesion outruns the scan.",
    "common_length_mm": "The length of the stretch that all scans of the level cover.",
    "spared_white_matter_percent_of_controls": "Spared white matter's area over the controls' mean at that distance.",
    "epicentre_spared_white_matter_percent_of_controls": "The epicentre's spared area over the controls' mean.",
    "n": "The number of animals.",
    "mean": "The mean over animals. It is a lower bound if n_lower_bounds is above 0.",
    "sd": "The sample standard deviation over animals.",
    "ci_low": "The lower end of the 95% confidence interval, by Student's t, with no correction.",
    "ci_high": "The upper end of the 95% confidence interval, by Student's t, with no correction.",
    "n_needing_review": "How many of the animals have a scan that needs review.",
    "n_lower_bounds": "How many of the animals give only a lower bound. If any does, there is no interval or test.",
    "reference_group": "The group whose mean is subtracted.",
    "n_reference": "The number of animals in the reference group.",
    "difference": "The group's mean minus the reference group's.",
    "group_differences.t": "Welch's t statistic.",
    "group_changes.t": "The paired t statistic.",
    "df": "The test's degrees of freedom.",
    "p": "The two-sided p value, with no correction.",
    "p_holm": "The p value after Holm's correction over the table's rows of the same level and measure.",
    "baseline_day": "The first day of the animal's group.",
    "is_lower_bound": "true if after, and so the change, is only a lower bound.",
    "group_changes.change": "The mean of the animals' changes. It is a lower bound if n_lower_bounds is above 0.",
}

OVERVIEW = Overview(
    OF_PARTS | OF_THE_TENSOR | OF_A_SCAN | OF_THE_ACQUISITION | OF_GROUPS,
    (
        Listed("epicentre_spared_white_matter_percent", "Spared share", 0, worst="low"),
        Listed("epicentre_spared_white_matter_area_mm2", "Spared area", 2),
        Listed("lesion_length_mm", "Lesion length", bounded_by=OUTRUNS),
        Listed("hemorrhage_volume_mm3", "Hemorrhage", 2),
        Listed("cyst_volume_mm3", "Cyst", 2),
    ),
    {"animal_regions": "region"},
)
