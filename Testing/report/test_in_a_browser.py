"""The pages as people meet them: in Chromium, on paper, in a forced dark theme and in WeasyPrint."""

import io
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import cordseg
from cordseg.batch.entries import read_entries
from cordseg.batch.page import index_page
from cordseg.batch.plan import Plan
from cordseg.cervical.segments import CORD_COLOUR
from cordseg.dti.phantom import make_phantom
from cordseg.report.chart import INK, Curve, chart
from cordseg.report.page import document
from Testing.results.scans import mouse, neck, save

SUBJECT = 'Zoë "7" </style>'
WARNINGS = ("The first doubt.", "The second doubt.", "The third doubt.")
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="Poppler's tools are not installed")


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    """Three scans of which the last two need review."""
    root = tmp_path_factory.mktemp("pages")
    for name, scale in (("a", 1), ("b", 10), ("ç #", 10)):
        save(replace(mouse(), to_ras=mouse().to_ras * [scale, scale, scale, 1]), root / f"{name}.nii")
    subject = SUBJECT.replace('"', '""')
    sheet = f'path,subject,group,day\na.nii,"{subject}",treated,7\nb.nii,B,treated,7\nç #.nii,C,treated,7\n'
    (root / "sheet.csv").write_text(sheet, encoding="utf-8")
    assert [e.status for e in cordseg.run_batch("dti", root / "sheet.csv", root / "out", jobs=1)] == [
        "ok",
        *["review"] * 2,
    ]
    return root / "out"


@pytest.fixture(scope="module")
def necks(tmp_path_factory):
    """One real result, and the page of 2,000 scans made up after it."""
    root = tmp_path_factory.mktemp("necks")
    cordseg.run_batch("cervical", save(neck(), root / "neck.nii"), root / "out", jobs=1)
    plan = Plan.read(root / "out")
    (entry,) = read_entries(plan)
    entries = [
        replace(
            entry,
            name=f"n{n}",
            status="review" if n == 1500 else "ok",
            warnings=WARNINGS * (n == 1500),
            summary=entry.summary | {"kang_grade": n % 4, "narrowest_canal_ap_mm": None if n == 8 else 3 + n / 100},
            details={"age": f"{n % 50},5" if n else "NA", "site": ("<b>Bern", "Oslo")[n % 2]},
        )
        for n in range(2000)
    ]
    for name, own in (("large", entries), ("small", entries[1499:1502])):
        (root / "out" / f"{name}.html").write_text(index_page(plan, own, [], []), encoding="utf-8")
    return root / "out"


def shown(tab):
    return tab.evaluate("[...scans.tBodies].filter(row => row.offsetParent).map(row => row.id.slice(5))")


def printed(pdf):
    text = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True).stdout.decode()
    return text.split("\f")[:-1]


def share_of(png, colour):
    return (np.abs(np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), int) - colour).max(2) < 30).mean()


def test_the_list_starts_with_the_worst_and_sorts_and_filters_2000_scans(tab, necks):
    tab.goto((necks / "large.html").as_uri())
    assert shown(tab)[:3] == ["n1500", "n3", "n7"]
    assert len(shown(tab)) == 200
    canal = tab.locator("th button", has_text="Canal depth")
    canal.click()
    assert shown(tab)[:2] == ["n0", "n1"]
    canal.click()
    assert shown(tab)[0] == "n1999"
    tab.fill('[aria-label="Canal depth to"]', "4")
    tab.fill('[aria-label="Grade from"]', "2")
    tab.fill('[aria-label="age to"]', "11")
    tab.select_option('[aria-label="site"]', label="<b>Bern")
    assert shown(tab) == ["n102", "n58", "n54", "n50", "n10", "n6", "n2"]
    tab.reload()
    assert tab.inner_text("#count") == "7 of 2000 scans"
    tab.click("#clear")
    tab.select_option('[aria-label="Status"]', label="Needs review")
    assert shown(tab) == ["n1500"]
    tab.click("#clear")
    tab.fill('[aria-label="Search"]', "SECOND doubt")
    assert shown(tab) == ["n1500"]
    tab.click("#clear")
    canal.click()
    tab.click("#more")
    assert (len(shown(tab)), shown(tab)[-1]) == (2000, "n8")


def test_a_link_reaches_a_row_far_down_the_list(tab, necks):
    tab.goto((necks / "large.html").as_uri() + "#scan-n1996")
    assert 0 <= tab.locator("#scan-n1996").bounding_box()["y"] < 1024


def test_reports_lead_from_one_flagged_scan_to_the_next_and_back_to_the_list(tab, batch, tmp_path):
    batch = shutil.copytree(batch.parent, tmp_path / "copy") / "out"

    def onward(name):
        tab.click("text=Next flagged scan")
        tab.wait_for_url((batch / "scans" / name / "report.html").as_uri())

    tab.goto((batch / "scans" / "a" / "report.html").as_uri())
    assert f"{SUBJECT} · treated · day 7" in tab.inner_text("nav")
    for name in ("b", "ç", "b"):
        onward(name)
    worklist = cordseg.Worklist(batch)
    worklist.confirm(worklist.entries[2])
    tab.click("text=Next flagged scan")
    tab.wait_for_selector("text=No other scan needs review")
    tab.click("#scan-ç a")
    tab.click("text=All scans")
    assert tab.get_attribute(":target", "id") == "scan-ç"


@needs_poppler
def test_paper_has_every_warning_and_says_on_every_page_whose_it_is(tab, batch, necks):
    tab.goto((necks / "small.html").as_uri())
    assert all(warning in printed(tab.pdf())[0] for warning in WARNINGS)
    tab.goto((batch / "scans" / "a" / "report.html").as_uri())
    pages = printed(tab.pdf(format="A5"))
    assert len(pages) > 1
    assert all(f"{SUBJECT} · treated · day 7" in page and "Next flagged" not in page for page in pages)


@needs_poppler
@pytest.mark.parametrize("workflow", ["cervical", "dti"])
def test_a_long_report_prints_its_profile_on_the_first_page(tab, tmp_path, workflow):
    if workflow == "cervical":
        result, profile = cordseg.segment_cervical(neck()), "Depth, mm"
    else:
        result, profile = cordseg.segment_dti(make_phantom(slices=40, size=80).image), "Area, mm²"
    warnings = ("A warning that says at some length where a person must look. " * 2,) * 4
    cordseg.write_result(replace(result, warnings=warnings), tmp_path)
    tab.goto((tmp_path / "report.html").as_uri())
    pages = printed(tab.pdf(format="Letter"))
    assert profile in pages[0]
    assert len(pages) <= 3


def test_no_table_of_a_report_is_clipped_on_a_tablet(tab, batch, necks):
    for report in (necks / "scans" / "neck", batch / "scans" / "a"):
        tab.goto((report / "report.html").as_uri())
        assert set(tab.locator("html, .scroll").evaluate_all("all => all.map(e => e.scrollWidth - e.clientWidth)")) == {
            0
        }


@pytest.mark.parametrize("theme", ["forced dark", "high contrast"])
def test_a_dark_line_stays_on_white_in_a_dark_theme(tab, tmp_path, theme):
    (tmp_path / "page.html").write_text(document("", chart([Curve("a", INK, [0, 1], [1, 2])], "x", "y"), ""), "utf-8")
    tab.emulate_media(color_scheme="dark", forced_colors="active" if theme == "high contrast" else "none")
    tab.context.new_cdp_session(tab).send("Emulation.setAutoDarkModeOverride", {"enabled": theme == "forced dark"})
    tab.goto((tmp_path / "page.html").as_uri())
    for drawing in (".chart", ".legend svg"):
        png = tab.locator(drawing).screenshot()
        assert share_of(png, (255, 255, 255)) > 0.5
        assert share_of(png, INK) > 0.003


@needs_poppler
def test_weasyprint_draws_outlines_as_lines(necks):
    pdf = pytest.importorskip("weasyprint").HTML(necks / "scans" / "neck" / "report.html").write_pdf()
    png = subprocess.run(
        ["pdftoppm", "-png", "-r", "100", "-l", "1"], input=pdf, capture_output=True, check=True
    ).stdout
    pixels = np.asarray(Image.open(io.BytesIO(png)).convert("RGB"), int)
    on_outline = np.abs(pixels - CORD_COLOUR).max(2) < 30
    spans = [np.flatnonzero(row) for row in on_outline]
    between = [
        row[(xs[0] + xs[-1]) // 2] for row, xs in zip(pixels, spans, strict=True) if len(xs) and 8 < np.ptp(xs) < 60
    ]
    assert len(between) > 100
    assert np.percentile(between, 10) > 40, "the cord shows between its outlines"
