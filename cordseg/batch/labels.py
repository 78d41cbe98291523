"""A scan's place in its batch, written into its report without running the scan again.

The link to the next flagged scan goes by way of the list, so that it stays right as other scans are confirmed.
"""

from pathlib import Path
from urllib.parse import quote

from cordseg.checksums import checksum_if_present
from cordseg.cohort.days import day_name
from cordseg.cohort.study import StudyScan
from cordseg.report.listing import NEXT_ANCHOR, ROW_ANCHOR
from cordseg.report.markup import Markup, join, tag
from cordseg.report.page import placed, printed_on_every_page
from cordseg.results import REPORT, RESULT
from cordseg.results.files import json_bytes, replace_file
from cordseg.results.folder import writing_to
from cordseg.results.record import read_record

INDEX = "index.html"


def label_report(folder: Path, scan: StudyScan) -> bool:
    """Whether the report had to change. One that an earlier release wrote, or that a person edited, does not."""
    record, path = read_record(folder), folder / REPORT
    study = {"subject": scan.subject, "group": scan.group, "day": scan.day}
    if not record or record.get("study") == study or checksum_if_present(path) != record["files"].get(REPORT):
        return False
    who = " · ".join(filter(None, (scan.subject, scan.group, day_name(scan.day))))
    page = path.read_bytes().decode()
    labelled = placed(page, who, _banner(folder.name, who))
    if labelled == page:
        return False
    with writing_to(folder):
        replace_file(path, labelled.encode(errors="backslashreplace"))
        record["files"][REPORT] = checksum_if_present(path)
        replace_file(folder / RESULT, json_bytes(record | {"study": study}))
    return True


def _banner(name: str, who: str) -> Markup:
    back = tag("a", "\N{LEFTWARDS ARROW} All scans", href=f"../../{INDEX}#{ROW_ANCHOR}{quote(name)}")
    onward = tag("a", "Next flagged scan \N{RIGHTWARDS ARROW}", href=f"../../{INDEX}#{NEXT_ANCHOR}{quote(name)}")
    return join(printed_on_every_page("top-left", who), tag("nav", back, tag("b", who), onward))
