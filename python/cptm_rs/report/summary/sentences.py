"""Sentences with links, built from template strings so that users' text is never markup."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from string.templatelib import Template
from urllib.parse import urlencode

from cptm_rs.report.results import ModelResults

SIGNIFICANCE_LEVEL = 0.01
"""For each family of tests, so that the summary as a whole seldom has a chance finding."""


@dataclass(frozen=True)
class Link:
    text: str
    fragment: str
    """The address within the page, without the #."""
    color: str | None = None
    """The color of the perspective that the link names."""


@dataclass(frozen=True)
class Statement:
    parts: tuple[str | Link, ...]
    is_finding: bool
    """False for a statement of what the data cannot support."""

    @property
    def text(self) -> str:
        return "".join(part if isinstance(part, str) else part.text for part in self.parts)


@dataclass(frozen=True)
class Section:
    title: str
    statements: list[Statement]


type Phrase = str | Link | Template


def state_finding(sentence: Template) -> Statement:
    return Statement(tuple(_flatten_template(sentence)), is_finding=True)


def state_limit(sentence: Template) -> Statement:
    return Statement(tuple(_flatten_template(sentence)), is_finding=False)


def _flatten_template(template: Template) -> Iterator[str | Link]:
    for item in template:
        if isinstance(item, str):
            yield item
        elif isinstance(item.value, Template):
            yield from _flatten_template(item.value)
        else:
            yield (
                item.value if isinstance(item.value, Link) else format(item.value, item.format_spec)
            )


def join_phrases(phrases: Iterable[Phrase], separator: str = ", ", last: str = " and ") -> Template:
    """Return "a, b and c"."""
    items, joined = list(phrases), t""
    for index, item in enumerate(items):
        joined += t"{'' if index == 0 else last if index == len(items) - 1 else separator}{item}"
    return joined


def link_topic(results: ModelResults, topic: int, card: str | None = None) -> Link:
    """Link to the card of the topic view that has the evidence."""
    name = results.topic_names[topic]
    text = name if topic in results.fitted.labels else f"“{name}”"
    return Link(text, _format_fragment("topic", topic, card))


def link_perspective(results: ModelResults, name: str, card: str | None = None) -> Link:
    """Link to the view of one of the charted perspectives."""
    return Link(name, _format_fragment("party", name, card), results.colors[name])


def _format_fragment(view: str, value: int | str, card: str | None) -> str:
    return urlencode({view: value} | ({"card": card} if card else {}))


def format_share(share: float) -> str:
    return "under 0.1%" if share < 0.0005 else f"{share:.1%}"


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or f'{singular}s'}"
