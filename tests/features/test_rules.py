"""The stored representations of the feature extraction settings."""

import json
from dataclasses import fields

import pytest

from cptm_rs.features.names import NameLists
from cptm_rs.features.rules import WordRules
from cptm_rs.features.selection import Selection

RULES = WordRules(
    ("NOUN",),
    ("ADJ",),
    True,
    False,
    ("the",),
    2,
    3,
    4,
    "<NOUN>+",
    0.5,
    "mean",
    ("taxes",),
    ("tax",),
)


@pytest.mark.parametrize(
    "record", [RULES, NameLists(("smith",), ("york",), ("new left",)), Selection(4, 2, 0.2, 1)]
)
def test_to_dict_round_trips_every_field_through_json(record):
    stored = json.loads(json.dumps(record.to_dict()))
    assert len(stored) == len(fields(record))
    assert type(record).from_dict(stored) == record
