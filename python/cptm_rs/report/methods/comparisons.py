"""The methods text on the comparisons and tests that a report shows."""

from collections.abc import Iterator

from cptm_rs.analysis.attention import PERMUTATION_COUNT
from cptm_rs.analysis.comparison import MIN_SPEAKERS
from cptm_rs.analysis.controls import AUTO_CONTROL, resolve_control
from cptm_rs.analysis.lookup import get_comparable_perspectives, require_opinions
from cptm_rs.analysis.permutations import FALSE_DISCOVERY_RATE
from cptm_rs.analysis.positions import RESAMPLES
from cptm_rs.report.results import ModelResults
from cptm_rs.report.summary.attention import MIN_RATIO
from cptm_rs.report.summary.sentences import SIGNIFICANCE_LEVEL


def describe_comparisons(results: ModelResults) -> Iterator[str]:
    """Yield a sentence or two on each measure that the report has."""
    yield "Attention is a topic's share of the topic words."
    if results.frames is not None:
        support = f", by a z-score across speakers, at least {MIN_SPEAKERS} of whom must use each"
        yield (
            "A perspective's frames are the words and two-word phrases that it uses on a topic "
            f"more than the others do{'' if results.null_reason else support}."
        )
    if results.contested is not None:
        yield from _describe_disagreement(results)
    if results.has_positions:
        yield from _describe_positions(results)
    if results.polarization is not None and results.timeline is not None:
        yield (
            "Polarization is the leave-out partisanship of all terms in each "
            f"{results.timeline.unit}."
        )
    if results.has_tone:
        yield (
            "Tone is the valence of adjectives, verbs and adverbs per 100 words, from a "
            "model-labelled lexicon that extends VADER (Hutto and Gilbert 2014); it does not "
            "measure stance."
        )
    if results.effects is not None:
        yield f"Effects are linear regressions of each text's topic shares on {results.formula}."
    if results.null_reason:
        yield "Without independent units, such as speakers, we give no tests or intervals."
        return
    column = results.fitted.metadata.speaker_column
    yield f"Intervals are at 95%, with speakers (the column '{column}') as independent units."
    if (results.fitted.metadata.speaker_counts == 1).any():
        yield "For a perspective with a single speaker, the units of an interval are documents."
    if results.has_tone or results.effects is not None:
        yield "Standard errors are cluster-robust (Bell and McCaffrey 2002)."


def _describe_disagreement(results: ModelResults) -> Iterator[str]:
    fitted = results.fitted
    period = resolve_control(fitted, AUTO_CONTROL, get_comparable_perspectives(fitted)).name
    terms = "opinion words" if fitted.terms is None else "words and two-word phrases"
    yield (
        "Disagreement on a topic is the leave-out partisanship (Gentzkow et al. 2019) of its "
        f"{terms}{_format_control(period)}."
    )
    if results.null_reason is None:
        yield (
            "We tested whether speakers of one perspective are more alike than when speakers are "
            "shuffled among the perspectives; a topic is called contested at a false discovery "
            f"rate of {FALSE_DISCOVERY_RATE:.0%} (Benjamini and Hochberg 1995)."
        )


def _describe_positions(results: ModelResults) -> Iterator[str]:
    control = _format_control(results.control)
    if results.has_left_right:
        yield (
            "Left-right is the mean log ratio of observed to expected uses of right concepts, "
            f"minus that of left concepts, in a model-labelled dictionary{control}; it measures "
            "emphasis."
        )
        if results.members is not None:
            yield "Members' scores are partially pooled within their perspective."
    intervals = f", with intervals from {RESAMPLES} Bayesian bootstrap resamples of speakers"
    ending = f"{control}{'' if results.null_reason else intervals}."
    if require_opinions(results.fitted).shrinkage is None and results.control is None:
        yield f"The exploratory dimensions are the principal components of the opinions{ending}"
    else:
        yield (
            "The exploratory dimensions scale how far each perspective's opinion words depart "
            f"from what its topics predict{ending}"
        )


def describe_summary(results: ModelResults) -> Iterator[str]:
    """Yield sentences on the tests behind the summary, if it has any."""
    timeline, level = results.timeline, f"{SIGNIFICANCE_LEVEL:.0%}"
    if results.null_reason:
        return
    if results.attention is not None or timeline is not None:
        yield (
            f"The summary reports a difference in attention if it is at least {MIN_RATIO:g}-fold "
            f"and passes a rank test of speakers, with {PERMUTATION_COUNT} permutations and a "
            f"family-wise error rate of {level} (Westfall and Young 1993)."
        )
    if results.attention is not None:
        control = _format_control(results.attention_control.name)
        yield f"Each perspective is compared with all others{control}."
    if timeline is not None:
        early, late = timeline.format_halves()
        days = "" if timeline.days is None else ", and must also pass the same test of days"
        yield f"A change compares {late} with {early}{days}."
    if results.polarization is not None:
        yield f"A linear trend in polarization is reported at a level of {level}."
    if results.has_left_right:
        yield (
            "Left-right scores are compared by t-tests: an order or a shift is reported at a "
            f"Bonferroni-adjusted level of {level}, and pairs are told apart at a false discovery "
            f"rate of {FALSE_DISCOVERY_RATE:.0%}."
        )
        if results.members is not None:
            yield f"Outlying members are reported at a false discovery rate of {level}."
    if results.effects is not None:
        yield f"Effects are reported at a false discovery rate of {level}."
    if results.attention is not None or timeline is not None:
        yield "Permutations and resamples used seed 0."


def _format_control(name: str | None) -> str:
    return f", within each {name}" if name else ""
