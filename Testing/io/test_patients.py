"""A patient's details: told in a name, paired over visits, and kept out of every text."""

import logging
import threading
import warnings
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cordseg.errors import RefusedError
from cordseg.io import origins_of, read_scan
from cordseg.io.guards import parsing
from cordseg.origin import Patient
from Testing.io.dicoms import write_dicom
from Testing.io.scans import sagittal

GARCIA = Patient("MRN7734120", "García^José", date(1957, 3, 12))


@pytest.mark.parametrize(
    ("patient", "text"),
    [
        *[(GARCIA, text) for text in ("GARCIA_JOSE", "jgarcia2020", "Garci\u0301a", "mrn-7734120", "x 773 4120")],
        *[(GARCIA, text) for text in ("1957-03-12", "12.03.1957")],
        *[(Patient("", "Müller^Jörg"), text) for text in ("MUELLER", "Muller", "M_ller")],
        (Patient("", "Li^Wu"), "mri_LiWu"),
        (Patient("", "O'Neil-Søby^A"), "soby"),
        (Patient("", "O'Neil^A"), "ONEIL"),
        (Patient("", "Yamada^Taro=山田^太郎"), "頸椎山田様"),
        (Patient("000123456"), "neck 123456"),
        (Patient("P17"), "p-17_day3"),
    ],
)
def test_a_name_is_found_however_it_was_typed(patient, text):
    assert patient.is_named_in(text)


@pytest.mark.parametrize("patient", [GARCIA, Patient(), Patient("17", "Li^Wu^A")])
@pytest.mark.parametrize("text", ["study", "philips", "sub-0171_ses-2", "a", ""])
def test_other_names_are_not_the_patients(patient, text):
    assert not patient.is_named_in(text)


@given(st.text(max_size=8), st.sampled_from([str.upper, str.lower, str.title]), st.sampled_from("_- .^"))
def test_whatever_stands_around_a_surname_it_is_found(around, case, separator):
    assert GARCIA.is_named_in(separator.join([around, case("garcía"), around]))


def test_visits_pair_by_the_patient_however_the_name_was_typed(tmp_path):
    tags = {"SpecificCharacterSet": "ISO_IR 100", "PatientID": "MRN7734120", "PatientBirthDate": "19570312"}
    names = {"a": "García^José", "b": "GARCIA^JOSE^^", "c": "García^Juan"}
    keys = [
        origins_of(write_dicom(sagittal(), tmp_path / folder, PatientName=name, **tags))[0].patient.key
        for folder, name in names.items()
    ]
    assert keys[0] == keys[1] == GARCIA.key != keys[2]
    assert Patient().key == () and origins_of(tmp_path / "nothing") == []


def test_a_file_cut_short_still_gives_its_patient(tmp_path):
    file = write_dicom(sagittal(), tmp_path, multiframe=True) / "0000.dcm"
    file.write_bytes(file.read_bytes()[:900])
    assert origins_of(file)[0].patient.is_named_in("example")


def test_no_description_is_written_but_one_can_be_asked_for(tmp_path):
    write_dicom(sagittal(), tmp_path / "a", SeriesDescription="T2 for Pepe")
    write_dicom(sagittal(), tmp_path / "b", number=3, ProtocolName="Pepe again")
    with pytest.raises(RefusedError) as refusal:
        read_scan(tmp_path)
    image = read_scan(tmp_path, series="for pepe")
    assert "series 2 " in image.source and "Pepe" not in image.source + str(refusal.value)


def test_one_thread_that_ends_its_reading_does_not_lift_anothers_silence(tmp_path, caplog):
    inside, first_done = threading.Event(), threading.Event()

    def second():
        with parsing(tmp_path):
            inside.set()
            first_done.wait()
            logging.getLogger("pydicom.pixels").error("García")
            warnings.warn("García", stacklevel=1)

    thread = threading.Thread(target=second)
    with warnings.catch_warnings(record=True, action="always") as said:
        with parsing(tmp_path):
            thread.start()
            inside.wait()
        first_done.set()
        thread.join()
        logging.getLogger("pydicom").error("afterwards")
        warnings.warn("afterwards", stacklevel=1)
    assert caplog.messages == [str(warning.message) for warning in said] == ["afterwards"]
