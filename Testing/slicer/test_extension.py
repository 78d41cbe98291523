"""The extension as Slicer finds, builds and tests it."""

import ast
import graphlib
import gzip
import hashlib
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import slicer
from cmake import CMAKE_BIN_DIR

from cordseg.results.volumes import nifti
from Testing.host import application
from Testing.io.writers import write_nifti
from Testing.results.scans import mouse, save
from Testing.slicer import phrases
from Testing.slicer.cervical import NAMES, phantom

ROOT = Path(__file__).resolve().parents[2]
MODULES = sorted(path.parent.name for path in ROOT.glob("*/CMakeLists.txt"))
NOT_BUNDLED = {"skimage", "matplotlib", "tqdm", "nibabel", "nrrd", "brukerapi", "distributed", "psutil"}


def run(*command):
    done = subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def succeed(*command):
    status, output = run(*command)
    assert status == 0, output
    return output


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    host = f"-DSlicer_DIR={ROOT}/Testing/host", f"-DHOST_PYTHON={sys.executable}"
    succeed(f"{CMAKE_BIN_DIR}/cmake", "-S", ROOT, "-B", folder, *host)
    return folder


def test_every_file_is_staged(build):
    def files(folder):
        paths = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder) for path in paths if path.suffix != ".pyc" and path.name != "CMakeLists.txt"}

    expected = {"cordseg" / path for path in files(ROOT / "cordseg")}.union(*(files(ROOT / name) for name in MODULES))
    assert files(build / "qt-scripted-modules") == expected


def test_the_metadata_points_to_files_that_exist(build):
    metadata = dict(line.split("=", 1) for line in (build / "metadata.txt").read_text().splitlines())
    assert all(metadata.values())
    assert json.loads((ROOT / "SpinalCordSeg.json").read_text())["scm_url"] == metadata["HOMEPAGE"] + ".git"
    pictures = [url.partition("/raw/main/")[2] for url in [metadata["ICONURL"], *metadata["SCREENSHOTURLS"].split()]]
    assert all((ROOT / path).is_file() for path in [*pictures, metadata["LICENSE_FILE"], metadata["README_FILE"]])


@pytest.mark.parametrize("name", MODULES)
def test_no_dependency_puts_another_reader_of_nifti_before_that_of_volumes(name):
    (module,) = application.load_modules(ROOT / name)
    assert module.dependencies[0] == "Volumes" and not {"Segmentations", "SegmentEditor"} & {*module.dependencies}


def test_no_imports_run_in_a_circle_even_for_types_alone():
    packages = {"cordseg.mrml": ROOT / "cordseg" / "mrml"} | {
        f"{name}Lib": ROOT / name / f"{name}Lib" for name in MODULES
    }
    order = graphlib.TopologicalSorter()
    for package, folder in packages.items():
        for path in folder.glob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.ImportFrom):
                    order.add(f"{package}.{path.stem}", node.module, *(f"{node.module}.{n.name}" for n in node.names))
    names = list(order.static_order())
    assert names.index("cordseg.mrml.worklist") < names.index("cordseg.mrml.logic") < names.index("cordseg.mrml.panels")


def test_ctest_runs_each_self_test_from_the_staged_tree(build):
    output = succeed(f"{CMAKE_BIN_DIR}/ctest", "--test-dir", build, "--output-on-failure")
    assert all(f"py_{name}" in output for name in MODULES)


def test_run_test_passes_from_the_staged_tree_and_fails_without_one_of_its_files(build):
    staged = build / "qt-scripted-modules"
    code = "for module in modules: module.open(); module.instance.runTest()"
    succeed(sys.executable, "-m", "Testing.host", staged, code)
    needed = staged / "cordseg" / "mrml" / "study.py"
    hidden = needed.rename(needed.with_suffix(".hidden"))
    status, output = run(sys.executable, "-m", "Testing.host", staged, code)
    hidden.rename(needed)
    assert status and "No module named 'cordseg.mrml.study'" in output


@pytest.mark.parametrize("name", MODULES)
def test_a_module_runs_from_a_checkout_on_only_what_slicer_bundles(name):
    code = (
        f"import sys; assert not sys.modules.keys() & {NOT_BUNDLED}; sys.modules.update(dict.fromkeys({NOT_BUNDLED})); "
        "modules[0].open(); modules[0].instance.runTest(); import cordseg.batch.worklist, cordseg.io.dicom"
    )
    succeed(sys.executable, "-m", "Testing.host", ROOT / name, code)


def test_reload_reads_the_modules_helpers_again_and_enters_the_new_panel():
    code = (
        "old = modules[0].open(); old.onReload(); new = modules[0].widget; "
        "assert new.entered and type(new.logic) is not type(old.logic)"
    )
    succeed(sys.executable, "-m", "Testing.host", ROOT / MODULES[0], code)


@pytest.mark.parametrize("name", MODULES)
def test_slicer_recognises_the_module_in_a_dropped_folder(name):
    """Slicer reads the file in the system's encoding, and looks for a direct base class by name."""
    tree = ast.parse((ROOT / name / f"{name}.py").read_text(encoding="ascii"))
    (found,) = (node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == name)
    assert "ScriptedLoadableModule" in [base.id for base in found.bases]
    assert [path.name for path in (ROOT / name).glob("*.py")] == [f"{name}.py"]


def test_a_readers_missing_package_is_asked_for_and_a_loaded_volume_needs_none(user, monkeypatch, tmp_path):
    scan, asked = write_nifti(phantom().image, tmp_path / "neck.nii"), []
    user.widget.actions.askForFile = lambda title: str(scan)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "nibabel", None)
        user.widget.scan.loadFile.click()
        assert "nibabel" in user.message and "Agree to install it" in user.message and not user.logic.volume
        user.detect()
        user.logic.export(tmp_path / "out")
        assert user.names() == NAMES

        patch.setattr(slicer.packaging, "pip_ensure", lambda name, requester: (asked.append(name), patch.undo()))
        user.widget.scan.loadFile.click()
    assert len(asked) == 1 and user.logic.volume.GetName() == "neck.nii"


def sample(name):
    application.load_modules(ROOT / "CervicalCordSeg")
    (source,) = (each for each in slicer.modules.sampleDataSources["SpinalCordSeg"] if each.sampleName == name)
    return source


def test_the_phantom_is_sample_data(user):
    source = sample("CervicalPhantom")
    source.customDownloader(source)
    user.widget.enter()
    user.widget.detectButton.click()
    assert user.logic.result.summary["narrowest_level"] == "C5-C6"


def test_the_real_sample_has_the_right_address_and_checksum(shared_data):
    source, folder = sample("CervicalVolunteer"), shared_data / "cervical" / "sct-errsm11"
    assert source.checksums == "SHA256:" + hashlib.sha256((folder / "t2.nii.gz").read_bytes()).hexdigest()
    page = json.loads((folder / "reference.json").read_text())["source"]
    assert source.uris == page.replace("github.com", "raw.githubusercontent.com").replace("/blob/", "/")


def test_every_text_in_the_panel_goes_through_translation(open_module, monkeypatch):
    monkeypatch.setattr(slicer.app, "translate", lambda context, text: f"[{text}]")
    texts, pending = [], [open_module("CervicalCordSeg").parent]
    while pending:
        control = pending.pop()
        pending += control.children()
        if control.className() in ("QLabel", "QPushButton", "QCheckBox"):
            texts += [control.text, control.toolTip]
    assert len(texts) > 60 and all("[" in text for text in texts if text)


def test_lupdate_collects_every_text_that_the_panels_look_up(open_module, monkeypatch, tmp_path):
    assert phrases.PATH.read_text(encoding="utf-8") == phrases.text(), "run python -m Testing.slicer.phrases"
    asked = set()
    monkeypatch.setattr(slicer.app, "translate", lambda context, text: asked.add((context, text)) or text)
    for name in MODULES:
        open_module(name)
    succeed(Path(sys.executable).with_name("pyside6-lupdate"), phrases.PATH, "-ts", tmp_path / "cordseg.ts")
    collected = {each.text for each in ElementTree.parse(tmp_path / "cordseg.ts").iterfind(".//source")}
    from_cordseg = {text for context, text in asked if context == "cordseg"}
    assert len(from_cordseg) > 50 and from_cordseg <= collected


def test_the_script_in_the_manual_runs(tmp_path, monkeypatch):
    application.load_modules(ROOT / "CervicalCordSeg")
    image = phantom().image
    (tmp_path / "t2.nii.gz").write_bytes(gzip.compress(nifti(image.voxels.astype("f4"), image.to_ras), 1))
    monkeypatch.chdir(tmp_path)
    exec((ROOT / "docs" / "slicer.md").read_text().split("```python")[1].split("```")[0], {})
    assert "C5-C6" in (tmp_path / "results" / "report.html").read_text()


def test_the_script_in_the_diffusion_tutorial_runs(tmp_path, monkeypatch):
    application.load_modules(ROOT / "DTICordSeg")
    scan = tmp_path / "mouse" / "dwi.nii"
    save(mouse(), scan)
    scan.rename(f"{scan}.gz").write_bytes(gzip.compress(scan.with_suffix(".nii.gz").read_bytes(), 1))
    monkeypatch.chdir(tmp_path)
    exec((ROOT / "docs" / "dti-tutorial.md").read_text().split("```python")[1].split("```")[0], {})
    assert "Hemorrhage" in (tmp_path / "mouse" / "result" / "report.html").read_text()
