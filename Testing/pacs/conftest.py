import os
import shutil
import sys
from pathlib import Path

import pytest

import cordseg
from cordseg.results.dicom import dicom_results
from cordseg.workflows import CERVICAL


@pytest.fixture(scope="session")
def peer():
    """`peer("dciodvfy")` is that program, or else the test is skipped."""
    packages = {"dciodvfy": "Debian's dicom3tools", "Orthanc": "Debian's orthanc", "ip": "Debian's iproute2"}
    packages |= {"unshare": "Linux's util-linux"}

    def find(name):
        places = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", ""), "/usr/sbin"])
        return shutil.which(name, path=places) or pytest.skip(
            f"{name} is absent: it is in {packages.get(name, 'dcmqi')}"
        )

    return find


@pytest.fixture(scope="session")
def real(shared_data, tmp_path_factory):
    """A clinical study, its result, and the folder of its DICOM results."""
    study, folder = shared_data / "cervical/dcm-philips/study", tmp_path_factory.mktemp("dicom")
    result = cordseg.segment_cervical(study)
    for name, data in dicom_results(CERVICAL, result).items():
        (folder / name).write_bytes(data)
    return study, result, folder
