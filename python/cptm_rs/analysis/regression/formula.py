"""Parsing of a formula under a fixed grammar.

Formulaic would evaluate a function call with `eval`. Here each call is matched against the
grammar and replaced by a lookup, so no part of a formula is ever executed.
"""

import ast
from dataclasses import dataclass
from typing import Any

from formulaic import SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import ASTNode, Factor, Term, Token
from formulaic.utils.code import sanitize_variable_names

from cptm_rs.errors import SettingError

MAX_COEFFICIENTS = 500
_MAX_LENGTH = 500
_SIGNATURES = {
    "C": "reference",
    "factor": "reference",
    "log": None,
    "center": None,
    "scale": None,
    "poly": "degree",
    "s": "df",
    "bs": "df",
    "cr": "df",
}
"""The name of each function's optional argument, which follows the column."""
_TREATMENT_FUNCTIONS = ("Treatment", "contr.treatment")
_GRAMMAR = (
    "A formula joins columns with + - * : / ** and parentheses, and may apply C(x), "
    "C(x, 'reference'), log(x), center(x), scale(x), poly(x, degree), s(x), bs(x, df) or "
    "cr(x, df). Put a name with spaces or punctuation between backticks."
)


@dataclass(frozen=True)
class FactorCall:
    """A column, with the function and the constant argument that a formula applies to it."""

    column: str
    function: str | None = None
    argument: str | float | None = None


@dataclass(frozen=True, eq=False)
class ParsedFormula:
    """Terms whose factors are all lookups, and what to compute for each lookup key."""

    terms: SimpleFormula
    factors: dict[str, FactorCall]


def parse_formula(formula: Any) -> ParsedFormula:
    """Parse the right-hand side `formula`; raise `SettingError` if it is outside the grammar."""
    if not isinstance(formula, str) or not formula.strip(" ~"):
        raise SettingError(
            f"formula (--formula) must be text such as 'party + year', not {formula!r}."
        )
    if len(formula) > _MAX_LENGTH:
        raise SettingError(
            f"formula (--formula) has {len(formula):,} characters; the limit is {_MAX_LENGTH}."
        )
    if "~" in (right_side := formula.strip().removeprefix("~")):
        raise SettingError(
            f"formula (--formula) takes no outcome before '~', which is always the topic shares; "
            f"give {right_side.partition('~')[2].strip()!r}."
        )
    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    try:
        is_too_large = _bound_term_count(parser.get_ast(right_side)) > MAX_COEFFICIENTS
        terms = [] if is_too_large else list(parser.get_terms(right_side).root)
    except FormulaicError, SyntaxError, ValueError, IndexError, TypeError, RecursionError:
        raise SettingError(
            f"formula (--formula) cannot be parsed: {formula!r}. {_GRAMMAR}"
        ) from None
    if is_too_large:
        raise SettingError(f"formula (--formula) expands to over {MAX_COEFFICIENTS} terms.")
    if not terms:
        raise SettingError(f"formula (--formula) has no terms: {formula!r}.")
    factors = {
        factor.expr: _parse_factor(factor)
        for term in terms
        for factor in term.factors
        if not _is_intercept(factor)
    }
    lookups = [
        Term(f if _is_intercept(f) else Factor(f.expr, eval_method="lookup") for f in term.factors)
        for term in terms
    ]
    return ParsedFormula(SimpleFormula(lookups), factors)


def _is_intercept(factor: Factor) -> bool:
    return factor.eval_method is Factor.EvalMethod.LITERAL and factor.expr == "1"


def _bound_term_count(node: ASTNode | Token | None) -> int:
    """Return an upper bound on the number of terms, whose expansion takes exponential time."""
    if not isinstance(node, ASTNode):
        return 1
    counts = [_bound_term_count(argument) for argument in node.args]
    match node.operator.symbol, counts:
        case "+" | "-" | "/", _:
            return sum(counts)
        case ":", [left, right]:
            return left * right
        case "*", [left, right]:
            return left + right + left * right
        case "**" | "^", [base, _]:
            exponent = min(int(str(list(node.args)[1])), MAX_COEFFICIENTS)
            return int(min(max(base, 2) ** exponent, MAX_COEFFICIENTS + 1))
    raise ValueError(f"Unsupported operator {node.operator.symbol!r}.")


def _parse_factor(factor: Factor) -> FactorCall:
    if factor.eval_method is Factor.EvalMethod.LOOKUP:
        return FactorCall(factor.expr)
    quoted_names: dict[str, str] = {}
    code = sanitize_variable_names(factor.expr, {}, quoted_names, template="_quoted_{}")
    match ast.parse(code, mode="eval").body:
        case ast.Call(ast.Name(function), [ast.Name(name), *arguments], keywords) if (
            function in _SIGNATURES
        ):
            column, parameter = quoted_names.get(name, name), _SIGNATURES[function]
            match _unwrap_treatment([*arguments, *keywords]):
                case []:
                    return FactorCall(column, function)
                case [ast.Constant(str() | int() | float() as value)] if parameter:
                    return FactorCall(column, function, value)
                case [ast.keyword(key, ast.Constant(str() | int() | float() as value))] if (
                    parameter and key == parameter
                ):
                    return FactorCall(column, function, value)
    raise SettingError(f"formula (--formula) does not allow {factor.expr!r}. {_GRAMMAR}")


def _unwrap_treatment(arguments: list[ast.expr | ast.keyword]) -> list[ast.expr | ast.keyword]:
    """Reduce Patsy's and formulaic's `Treatment(reference)` to its argument."""
    match arguments:
        case [ast.Call(function, inner, keywords)] if ast.unparse(function) in _TREATMENT_FUNCTIONS:
            return [*inner, *keywords]
    return arguments
