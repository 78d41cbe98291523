"""Pictures and pages. Each page is one file that works offline. Only a cohort's runs a script, to sort its list."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cordseg.report import page
from cordseg.report.figure import encode
from cordseg.result import Result
from cordseg.workflow import AnyWorkflow

THUMBNAIL_PX = (400, 400)


@dataclass(frozen=True)
class Report:
    page: str
    overlay_png: bytes
    thumbnail_jpeg: bytes


def render(workflow: AnyWorkflow, result: Result, record: Mapping[str, Any]) -> Report:
    """The page and pictures of one result. `record` is the content of its `result.json`."""
    content = workflow.report(result)
    overlay = content.overlay.picture()
    thumbnail = overlay.crop(content.thumbnail_box)
    thumbnail.thumbnail(THUMBNAIL_PX)
    html = page.scan_page(workflow.title, content, workflow.finding(result.summary), record, result.parameters)
    return Report(html, encode(overlay, "PNG", content.overlay.labels), encode(thumbnail, "JPEG"))
