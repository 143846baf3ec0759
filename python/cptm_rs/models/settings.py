"""Validation of a model's parameters, and the value that each None resolves to."""

import secrets
from dataclasses import dataclass, fields
from math import isqrt
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cptm_rs._native import MAX_TOPICS
from cptm_rs._utils.validation import validate_choice, validate_integer
from cptm_rs.errors import SettingError
from cptm_rs.features.keyword_lists import parse_keywords
from cptm_rs.features.patterns import compile_pattern, parse_chunks
from cptm_rs.features.rules import WordRules, parse_keep_words, parse_stop_words, parse_tags
from cptm_rs.features.selection import NORMALIZATIONS, parse_select
from cptm_rs.parameters import MAX_RUNS, OpinionParameters, TopicParameters

if TYPE_CHECKING:
    from cptm_rs.corpus.tagging import TaggerConfig

_INITIALIZATION_PASSES = 24
_SCVB_PASSES = 20
_MIN_SWEEPS, _PLAIN_SWEEPS = 12, 200
_MIN_DRAWS, _MIN_DRAWS_PER_TOPIC = 6_000_000, 60_000
"""The fewer tokens a corpus or a topic has, the more sweeps its average needs."""
_BRIEF_PASSES, _MANY_TOPICS, _MANY_SWEEPS = 8, 300, 100
"""Passes over many topics are slow, and a long chain needs only a brief initialization."""
_MAX_INITIALIZED_TOPICS = 1500
"""With more topics, the dense passes of SCVB0 take longer than the sparse sweeps they save."""
_MAX_DENSE_BYTES, _MAX_DENSE_BYTES_PER_TOKEN = 2e9, 100
"""Gibbs sampling is not initialized by SCVB0 if its dense tables would exceed both limits."""
_AUTOMATIC_RUN_COUNTS = ((100_000, 5), (500_000, 3))
"""Pairs of a maximum number of topic tokens and the number of runs that "auto" makes."""
_MIN_FREE_TOPICS, _MAX_TOPICS_WITH_KEYWORDS = 5, 25
"""Bounds of the default number of topics with keywords. More would split the keyword topics."""


@dataclass(frozen=True)
class SamplerConfig:
    """The sampler's resolved parameters. The extension reads these fields by name."""

    n_topics: int
    alpha: float | None
    """The symmetric document-topic prior, or None to learn an asymmetric one."""
    beta: float
    opinion_beta: float
    samples: list[int]
    """The sweeps whose states are averaged, in ascending order. The last one ends the run.

    Empty if the topics are those of the last SCVB0 pass."""
    seed: int
    n_passes: int = 0
    """The number of SCVB0 passes before the first sweep; 0 for the plain Gibbs chain."""
    spare_topics: bool = False
    """Whether a model from 0.2.0 or earlier started its plain chain with extra topics."""
    keyword_priors: tuple[tuple[int, int, int], ...] = ()
    """Triples of a topic, a word and the pseudo-count that is added to its `beta`."""

    @property
    def n_iterations(self) -> int:
        """The number of sweeps or, if there are none, of passes."""
        return self.samples[-1] if self.samples else self.n_passes

    @property
    def n_steps(self) -> int:
        """The number of passes plus sweeps."""
        return self.n_passes + max(self.samples, default=0)

    def describe_step(self, step: int) -> str:
        """Return a step from 0 to `n_steps` as, for example, "pass 3 of 24" or "sweep 5 of 12"."""
        if step > self.n_passes or not self.n_passes:
            return f"sweep {step - self.n_passes:,} of {self.n_iterations:,}"
        return f"pass {step:,} of {self.n_passes:,}"

    def to_dict(self) -> dict[str, Any]:
        """Return the form stored in models and checkpoints. Its keys are part of the format."""
        optional_values = {
            "spare_topics": self.spare_topics,
            "keyword_priors": [list(prior) for prior in self.keyword_priors],
        }
        return {
            "n_topics": self.n_topics,
            "alpha": self.alpha,
            "beta": self.beta,
            "opinion_beta": self.opinion_beta,
            "samples": self.samples,
            "seed": self.seed,
            "n_passes": self.n_passes,
        } | {name: value for name, value in optional_values.items() if value}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        """Invert `to_dict`."""
        return cls(
            n_topics=values["n_topics"],
            alpha=values["alpha"],
            beta=values["beta"],
            opinion_beta=values["opinion_beta"],
            samples=values["samples"],
            n_passes=values.get("n_passes", 0),
            spare_topics=values.get("spare_topics", False),
            keyword_priors=tuple(map(tuple, values.get("keyword_priors", ()))),
            seed=values["seed"],
        )


class Settings(TopicParameters):
    """Validates the parameters of LDA and resolves each None."""

    @property
    def is_paper(self) -> bool:
        """Whether the CPT paper's settings replace the defaults."""
        return self.preset is not None and self._validate_value("preset", self.preset) == "paper"

    def validate(self) -> None:
        """Raise `SettingError` if a parameter is invalid, without reading a corpus."""
        from cptm_rs.corpus.tagging import TaggerConfig

        keywords = parse_keywords(self.keywords)
        label_count = len(keywords) if isinstance(keywords, dict) else 0
        self.resolve_run_count(1, self.build_sampler_config(1, label_count=label_count))
        self.build_word_rules(TaggerConfig())

    def build_sampler_config(
        self,
        n_tokens: int,
        shape: tuple[int, int] = (0, 0),
        *,
        is_plain: bool = False,
        label_count: int = 0,
    ) -> SamplerConfig:
        """Return the sampler's parameters for `n_tokens` topic tokens in a matrix of `shape`.

        With `is_plain`, Gibbs sampling is not initialized by SCVB0. `label_count` is the number of
        keyword topics.
        """
        n_topics = self._resolve_topic_count(n_tokens, label_count)
        # 4 bytes per cell, and half as many topics again until they are merged.
        dense_bytes = 6 * sum(shape) * n_topics
        is_too_large = n_topics > _MAX_INITIALIZED_TOPICS or dense_bytes > max(
            _MAX_DENSE_BYTES, _MAX_DENSE_BYTES_PER_TOKEN * n_tokens
        )
        n_passes, samples = self._resolve_schedule(
            n_tokens, n_topics, is_plain=is_plain or self.is_paper or is_too_large
        )
        return SamplerConfig(
            n_topics=n_topics,
            alpha=self._resolve("doc_topic_prior", 50 / n_topics if self.is_paper else None),
            beta=self._validate_value("topic_word_prior", self.topic_word_prior),
            opinion_beta=self._resolve_opinion_beta(),
            samples=samples,
            n_passes=n_passes,
            seed=self._resolve_seed(),
        )

    def resolve_run_count(self, n_tokens: int, sampler_config: SamplerConfig) -> int:
        """Return `n_runs`. For "auto", the paper's preset and any other plain chain get one."""
        if self.n_runs != "auto":
            return validate_integer("n_runs (--runs)", self.n_runs, 1, MAX_RUNS)
        if self.is_paper or not sampler_config.n_passes:
            return 1
        return next((count for limit, count in _AUTOMATIC_RUN_COUNTS if n_tokens <= limit), 1)

    def build_word_rules(self, tagger_config: TaggerConfig) -> WordRules:
        """Return the rules that select words. Verbatim word lists are unfiltered by default."""
        is_verbatim = tagger_config.verbatim
        noun_tags = ("NOUN",) if self.is_paper else ("NOUN", "PROPN")
        topic_tags = parse_tags(
            "topic_tags", self._resolve("topic_tags", noun_tags if tagger_config.has_tags else "X")
        )
        opinion_tags, negation = self._resolve_opinion_rules(tagger_config)
        if (chunks := self._resolve_chunks(tagger_config)) is not None:
            topic_tags = compile_pattern(chunks).tags
        elif shared_tags := set(topic_tags) & set(opinion_tags):
            raise SettingError(
                f"{', '.join(sorted(shared_tags))} is in both topic_tags and opinion_tags."
            )
        min_count = self._resolve("min_count", 1 if is_verbatim else None)
        return WordRules(
            topic_tags,
            opinion_tags,
            negation,
            bool(self._resolve("drop_names", not is_verbatim)),
            parse_stop_words(self.stop_words),
            None if min_count is None else max(1, min_count),
            self._resolve("drop_frequent", 0),
            self._resolve("drop_widespread", 0 if is_verbatim else None),
            chunks,
            *self._resolve_selection(),
            keep_words=parse_keep_words(self.keep_words),
            join_names=bool(self._resolve("join_names", not is_verbatim)),
        )

    def to_dict(self, sampler_config: SamplerConfig, rules: WordRules | None) -> dict[str, Any]:
        """Return the parameters as a model file stores them: JSON values, without any path."""
        values = {}
        for parameter in fields(self):
            value, stored_form = getattr(self, parameter.name), parameter.metadata["stored_form"]
            if stored_form == "parsed_list" and value is not None:
                value = None if rules is None else list(getattr(rules, parameter.name))
            if stored_form != "omitted":
                values[parameter.name] = value.item() if isinstance(value, np.generic) else value
        values["random_state"] = sampler_config.seed
        if rules is not None and rules.select is not None:
            values |= {"select": rules.select, "select_by": rules.select_by}
        return values

    def _resolve(self, name: str, default: Any) -> Any:
        """Return the validated value of a parameter, else that of the preset, else `default`."""
        value = getattr(self, name)
        if value is None and self.is_paper:
            value = self.__dataclass_fields__[name].metadata["paper_value"]
        return default if value is None else self._validate_value(name, value)

    def _validate_value(self, name: str, value: Any) -> Any:
        """Apply the validator that `parameters` declares for the parameter `name`."""
        metadata = self.__dataclass_fields__[name].metadata
        flags = metadata["option"].flags
        return metadata["validator"](f"{name} ({flags[-1]})" if flags else name, value)

    def _resolve_topic_count(self, n_tokens: int, label_count: int) -> int:
        default = min(100, max(2, round(isqrt(n_tokens) / 10)))
        if label_count:
            default = max(label_count + _MIN_FREE_TOPICS, min(default, _MAX_TOPICS_WITH_KEYWORDS))
        n_topics = int(self._resolve("n_components", min(default, MAX_TOPICS)))
        if n_topics < label_count:
            raise SettingError(
                f"n_components (-k) must be at least {label_count:,}, the number of keyword "
                f"topics, not {n_topics:,}."
            )
        return n_topics

    def _resolve_chunks(self, tagger_config: TaggerConfig) -> str | None:
        if self.chunks is None:
            return None
        if self.topic_tags is not None:
            raise SettingError("Give chunks (--chunks) or topic_tags (--topic-tags), not both.")
        if tagger_config.verbatim or not tagger_config.has_tags:
            raise SettingError(
                "chunks (--chunks) needs parts of speech, which neither lists of words "
                "nor the tagger 'none' give."
            )
        return parse_chunks(self.chunks)

    def _resolve_selection(self) -> tuple[int | float | None, str]:
        """Return the parsed `select` and `select_by`."""
        normalization = validate_choice(
            "select_by (--select-by)", self._resolve("select_by", "mean"), NORMALIZATIONS
        )
        if self.select is None and self.select_by is not None:
            raise SettingError(
                "select_by (--select-by) needs select (--select), the number of words to keep."
            )
        return None if self.select is None else parse_select(self.select), normalization

    def _resolve_opinion_beta(self) -> float:
        return 1.0  # LDA samples no opinion words, so any valid prior will do.

    def _resolve_opinion_rules(self, tagger_config: TaggerConfig) -> tuple[tuple[str, ...], bool]:
        """Return the parsed `opinion_tags` and `negation`."""
        return (), False

    def _resolve_schedule(
        self, n_tokens: int, n_topics: int, *, is_plain: bool
    ) -> tuple[int, list[int]]:
        """Return the number of SCVB0 passes, and the sweeps whose states are averaged."""
        if self._validate_value("algorithm", self.algorithm) == "scvb":
            if self.n_samples is not None:
                raise SettingError("n_samples (--samples) needs the algorithm 'gibbs', not 'scvb'.")
            return self._resolve("max_iter", _SCVB_PASSES), []
        draw_count = max(_MIN_DRAWS, _MIN_DRAWS_PER_TOPIC * n_topics)
        scaled = min(_PLAIN_SWEEPS, max(_MIN_SWEEPS, draw_count // max(1, n_tokens)))
        n_sweeps = self._resolve("max_iter", _PLAIN_SWEEPS if is_plain else scaled)
        if self.n_samples is None and self.is_paper:
            return 0, sorted({*range(80, n_sweeps + 1, 10), n_sweeps})
        n_samples = self._resolve("n_samples", min(10, max(1, n_sweeps // (4 if is_plain else 3))))
        n_samples = validate_integer("n_samples (--samples)", n_samples, 1, n_sweeps)
        interval = max(1, n_sweeps // (4 * n_samples))
        if not is_plain:
            # An initialized chain needs little burn-in, so its states can be further apart.
            interval = max(interval, min(3, (n_sweeps - 1) // n_samples))
        samples = list(range(n_sweeps - interval * (n_samples - 1), n_sweeps + 1, interval))
        if is_plain:
            return 0, samples
        is_brief = n_topics > _MANY_TOPICS and n_sweeps >= _MANY_SWEEPS
        return _BRIEF_PASSES if is_brief else _INITIALIZATION_PASSES, samples

    def _resolve_seed(self) -> int:
        if self.random_state is None:
            return secrets.randbits(32)
        if isinstance(self.random_state, np.random.Generator | np.random.RandomState):
            return int.from_bytes(self.random_state.bytes(4), "little")
        return int(self._validate_value("random_state", self.random_state))


class OpinionSettings(OpinionParameters, Settings):
    """Validates the parameters of the cross-perspective model and resolves each None."""

    @property
    def uses_shrinkage(self) -> bool:
        return bool(self._resolve("shrink", True))

    def _resolve_opinion_beta(self) -> float:
        return float(self._validate_value("opinion_word_prior", self.opinion_word_prior))

    def _resolve_opinion_rules(self, tagger_config: TaggerConfig) -> tuple[tuple[str, ...], bool]:
        if not tagger_config.has_tags:
            raise SettingError(
                "Opinions need parts of speech, which the tagger 'none' does not give; "
                "fit LDA, or choose another tagger."
            )
        negation = bool(self._resolve("negation", not tagger_config.verbatim))
        return parse_tags("opinion_tags", self._resolve("opinion_tags", "ADJ")), negation


def build_settings(parameters: TopicParameters) -> Settings:
    """Return the `Settings` or `OpinionSettings` with the values of `parameters`."""
    cls = OpinionSettings if isinstance(parameters, OpinionParameters) else Settings
    return cls(**{field.name: getattr(parameters, field.name) for field in fields(cls)})
