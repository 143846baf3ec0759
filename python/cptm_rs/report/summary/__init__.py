"""The report's summary: sentences that are generated from the results."""

from collections.abc import Callable, Iterable, Iterator

from cptm_rs.report.results import ModelResults
from cptm_rs.report.summary import attention, disagreement, effects, left_right
from cptm_rs.report.summary.sentences import Section, Statement, state_limit


def build_summary(results: ModelResults) -> list[Section]:
    """Return the sections that apply to the model, each with its findings and its limits."""
    describers: dict[str, list[Callable[[ModelResults], Iterable[Statement]]]] = {
        "What is discussed": [attention.describe_subjects]
    }
    if results.null_reason:
        describers["What the data cannot support"] = [_describe_missing_tests]
    else:
        describers |= {
            "Who owns which subject": [attention.describe_ownership],
            f"Where the {results.nouns[1]} disagree": [disagreement.describe_disagreement],
            "Left and right": [left_right.describe_order],
            "Who stands apart": [left_right.describe_members],
            "What changed": [
                attention.describe_changes,
                left_right.describe_shifts,
                disagreement.describe_polarization,
            ],
            "Effects": [effects.describe_effects],
        }
    sections = (
        Section(title, [statement for describe in functions for statement in describe(results)])
        for title, functions in describers.items()
    )
    return [section for section in sections if section.statements]


def _describe_missing_tests(results: ModelResults) -> Iterator[Statement]:
    reason = results.null_reason
    if results.fitted.metadata.row_speakers is None:
        reason = (
            "the speakers are unknown, and one author's texts are not independent evidence. The "
            "option --speaker names a column of independent units; --speaker id makes each text one"
        )
    yield state_limit(t"No difference or change can be tested, because {reason}.")
    if results.colors:
        yield state_limit(
            t"The other views show estimates without intervals. They describe these texts, and "
            t"may reflect one author rather than a {results.nouns[0]}."
        )
