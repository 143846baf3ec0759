from cptm_rs.validation.unmatched_names import suggest_name


def test_suggest_name_recognizes_initials_and_abbreviations():
    known = ["ChristenUnie", "GroenLinks", "Con", "LD", "SP"]
    actual = [suggest_name(name, known) for name in ("CU", "GL", "CONS", "LibDem", "Volt")]
    assert actual == ["ChristenUnie", "GroenLinks", "Con", "LD", None]
