"""What the columns of a cervical batch mean."""

from cordseg.cohort.overview import Listed, Overview

OF_A_LEVEL = {
    "level": "The body or disc; along the cord, the nearest one.",
    "kind": "body, disc, or point where no body is named.",
    "distance_mm": "Along the cord from the top of the measured stretch.",
    "cord_ap_mm": "The cord's depth from front to back, square to the cord.",
    "canal_ap_mm": "The dural sac's depth from front to back, square to the cord.",
    "csf_anterior_mm": "The depth of the CSF in front of the cord.",
    "csf_posterior_mm": "The depth of the CSF behind the cord.",
    "space_available_mm": "The canal's depth minus the cord's.",
    "occupation_percent": "The cord's depth over the canal's, at uncompressed levels only.",
    "mcc_percent": "Maximum canal compromise: the share of the canal's depth lost against the references.",
    "mscc_percent": "Maximum spinal cord compression: the share of the cord's depth lost against the references.",
    "reference_above": "The upper reference of MCC and MSCC.",
    "reference_below": "The lower reference of MCC and MSCC.",
    "kang_grade": "The suggested Kang grade: 0, none; 1, CSF lost; 2, cord deformed; 3, with signal change.",
    "csf_lost_percent": "The share of the expected CSF space that is lost.",
    "cord_flattening_percent": "The share of the cord's expected depth that is lost.",
    "signal_rise_percent": "How much brighter the cord is than the cord around it.",
    "signal_ratio": "The cord's signal over that of normal cord.",
    "body_ap_mm": "The vertebral body's depth.",
    "canal_body_ratio": "The dural sac's depth over the body's.",
    "disc_height_mm": "The distance between the end plates.",
    "listhesis_mm": "The slip between two bodies. Positive when the upper one lies further forward.",
}
OF_THE_NECK = {
    **{f"narrowest_{name}": f"At the narrowest point. {meaning}" for name, meaning in OF_A_LEVEL.items()},
    "narrowest_level": "The level at which the canal is least deep.",
    "summary.kang_grade": "The worst suggested Kang grade, 0 to 3.",
    "compressed_levels": "The levels of grade 2 or 3.",
    "cord_canal_mismatch": "yes if the cord fills too much of an uncompressed canal.",
    "cobb_c2_c7_deg": "The angle between the lower end plates of C2 and C7. Lordosis is positive.",
    "k_line_interval_mm": "The least gap from the modified K-line to the front of the canal.",
    "measured_length_mm": "The length of the measured stretch.",
}

OVERVIEW = Overview(
    OF_A_LEVEL | OF_THE_NECK,
    (
        Listed("kang_grade", "Grade", 0, worst="high", severe_from=2),
        Listed("narrowest_level", "Narrowest level"),
        Listed("narrowest_cord_ap_mm", "Cord depth", worst="low"),
        Listed("narrowest_canal_ap_mm", "Canal depth"),
        Listed("mscc_percent", "MSCC", 0),
    ),
    {"measurements": "level"},
)
