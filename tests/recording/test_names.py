import unicodedata

import pytest

from gazekit.collector.naming import known_spelling, probably_meant
from gazekit.errors import GazekitError
from gazekit.recording.names import checked_name, name_key

ZWJ, ZWNJ = "\N{ZERO WIDTH JOINER}", "\N{ZERO WIDTH NON-JOINER}"


@pytest.mark.parametrize(
    "name", ["प्रिया शर्मा", "สมศักดิ์", "தமிழ்", "রিয়া", "မောင်", "שָׂרָה", "Ọláyẹmí", f"علی{ZWNJ}رضا", f"ශ්{ZWJ}රී", "བསྟན་འཛིན"]
)
def test_a_name_in_any_script_is_accepted(name):
    assert checked_name("participant", name) == unicodedata.normalize("NFC", name)


@pytest.mark.parametrize("name", ["\N{COMBINING ACUTE ACCENT}a", f"{ZWJ}a", f"a.{ZWJ}", "a\u202eb", "a\x1bb", "a/b"])
def test_marks_outside_a_word_and_control_codes_are_refused(name):
    with pytest.raises(GazekitError, match="can't be the name of a participant"):
        checked_name("participant", name)


def test_every_accepted_name_fits_a_folder(tmp_path):
    (tmp_path / f"{checked_name('device', 'क' * 80)}.toml").mkdir()
    with pytest.raises(GazekitError, match="too long"):
        checked_name("device", "\N{CJK UNIFIED IDEOGRAPH-20BB7}" * 64)


def test_names_compare_without_case_and_encoding():
    decomposed = unicodedata.normalize("NFD", "ZOË")
    assert name_key(decomposed) == "zoë"
    assert known_spelling("participant", "zoë", ["zoe", decomposed]) == decomposed


def test_names_that_differ_in_their_vowel_signs_are_no_slip():
    assert probably_meant("रीमा", ["रामू"]) is None
