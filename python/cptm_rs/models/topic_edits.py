"""The topics that the user has hidden or merged. No edit changes a topic's number."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from cptm_rs._utils.arrays import IndexArray


@dataclass(frozen=True)
class TopicEdits:
    """Hidden and merged topics, by topic index."""

    hidden: tuple[int, ...] = ()
    """In ascending order."""
    merged: dict[int, int] = field(default_factory=dict)
    """For each topic that is merged into another, the lowest index of its group."""

    @property
    def groups(self) -> dict[int, list[int]]:
        """The ascending members of each merged topic, by its own index, which is the first."""
        groups = {target: [target] for target in sorted(self.merged.values())}
        for member, target in sorted(self.merged.items()):
            groups[target].append(member)
        return groups

    def get_targets(self, topic_count: int) -> IndexArray:
        """Return the index of the topic that receives each topic's counts."""
        return np.array([self.merged.get(topic, topic) for topic in range(topic_count)])

    def describe(self) -> str:
        """Return, for example, "Hidden topics: 3, 5. Merged topics: 2+7.", or "" without edits."""
        entries = {
            "Hidden": list(map(str, self.hidden)),
            "Merged": ["+".join(map(str, members)) for members in self.groups.values()],
        }
        return " ".join(
            f"{kind} topics: {', '.join(topics)}." for kind, topics in entries.items() if topics
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the form stored in models. Its keys are part of the format."""
        return {"hidden": self.hidden, "merged": list(self.groups.values())}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        """Invert `to_dict`."""
        merged = {member: target for target, *members in values["merged"] for member in members}
        return cls(tuple(values["hidden"]), merged)
