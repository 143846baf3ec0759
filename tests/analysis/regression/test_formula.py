import pytest

from cptm_rs.analysis.regression.formula import FactorCall, parse_formula
from cptm_rs.errors import SettingError


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("~ party", FactorCall("party")),
        ("`party name`", FactorCall("party name")),
        ("s(`date of speech`)", FactorCall("date of speech", "s")),
        ("bs(date, df=5)", FactorCall("date", "bs", 5)),
        ("C(party, 'Labour')", FactorCall("party", "C", "Labour")),
        ("C(party, Treatment(reference='Labour'))", FactorCall("party", "C", "Labour")),
        ("C(year, contr.treatment(2015))", FactorCall("year", "C", 2015)),
    ],
)
def test_parse_formula_returns_column_function_and_argument(formula, expected):
    assert list(parse_formula(formula).factors.values()) == [expected]


def test_parse_formula_expands_operators():
    terms = parse_formula("(a + b + c) ** 2 - a:b + d * e").terms
    assert {str(term) for term in terms} == {"1", *"abcde", "a:c", "b:c", "d:e"}


@pytest.mark.parametrize(
    "formula",
    [
        "print('executed')",
        "{print('executed')}",
        "log(print('executed'))",
        "bs(year, df=print('executed'))",
        "C(party, Treatment(print('executed')))",
        "C(party, [print('executed') for _ in 'x'])",
        "C(party, f'{print(1)}')",
        "party.upper()",
        "np.log(year)",
        "log(year)(1)",
        "bs(year, _state=1)",
        "log(year, 2)",
        "party + 'text'",
        "2:year",
        "party | year",
        "party name",
        "party +",
        "(party",
        "log(",
        "log(``)",
        "party ** year",
        "party ** 0",
        ".",
        "0",
        "",
        None,
    ],
)
def test_parse_formula_rejects_input_outside_grammar_without_executing_it(formula, capsys):
    with pytest.raises(SettingError, match="formula"):
        parse_formula(formula)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("*".join("abcdefghijklmnopqrstuvwxyz"), "over 500 terms"),
        ("(a + b) ** 999999999", "over 500 terms"),
        ("a + " * 200 + "a", "the limit is 500"),
        ("share ~ party", "give 'party'"),
    ],
)
def test_parse_formula_names_cause_of_rejection(formula, message):
    with pytest.raises(SettingError, match=message):
        parse_formula(formula)
