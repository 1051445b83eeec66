"""A request's text, edited towards another value."""

import pytest

from gbnf_lab.convert.documents.reader import read_document
from gbnf_lab.production.requests.body import text_with

SHARED = "first: &shared {type: string}\nsecond: *shared\n"


@pytest.mark.parametrize(
    "body",
    [{"second": {"type": "string"}}, {"first": {"type": "integer"}, "second": {"type": "string"}}],
)
def test_a_value_that_yaml_shares_can_be_removed_or_changed_in_one_place(body):
    assert read_document(text_with(SHARED, body)).value == body
