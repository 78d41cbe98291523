"""Stored results: a result's folder, the corrections in it, and what both were made for."""

RESULT, CORRECTIONS, SEGMENTATION = "result.json", "corrections.json", "segmentation.seg.nrrd"
REPORT, OVERLAY, THUMBNAIL = "report.html", "overlay.png", "thumbnail.jpg"
BATCH = "batch.json"
DICOM = "dicom"
"""The folder of the results that name the patient."""
