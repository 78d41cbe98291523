"""Pictures and pages. Each page is one file that works offline, and runs no script."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from cordseg.report import page
from cordseg.report.figure import encode
from cordseg.report.findings import finding
from cordseg.result import Result

THUMBNAIL_PX = (400, 400)


@dataclass(frozen=True)
class Report:
    page: str
    overlay_png: bytes
    thumbnail_jpeg: bytes


def render(result: Result, record: Mapping[str, Any]) -> Report:
    """The page and pictures of one result. `record` is the content of its `result.json`."""
    content: page.Content = import_module(f"cordseg.report.{result.workflow}").content(result)
    overlay = content.overlay.picture()
    thumbnail = overlay.crop(content.thumbnail_box)
    thumbnail.thumbnail(THUMBNAIL_PX)
    html = page.scan_page(content, finding(result.workflow, result.summary), record, result.parameters)
    return Report(html, encode(overlay, "PNG"), encode(thumbnail, "JPEG"))
