import pytest

from gbnf_lab.errors import LabError
from gbnf_lab.grammar.diagnostics import apply_edits
from gbnf_lab.grammar.edit.navigate import insert_rules, name_at, rename, rule_at
from gbnf_lab.grammar.load import load
from tests.grammar.helpers import judged

SOURCE = 'root ::= item "item" (item)* # item\n\nitem ::= "x"\n'
GRAMMAR = load(SOURCE)


def test_finds_names_and_rules():
    names = [name_at(GRAMMAR, offset) for offset in (0, 4, 6, 9, 13, 16, 23, 32, 37)]
    assert names == ["root", "root", None, "item", "item", None, "item", None, "item"]
    assert rule_at(GRAMMAR, 16).name == "root"
    assert rule_at(GRAMMAR, SOURCE.index("\n\n") + 1) is None


def test_rename_leaves_strings_and_comments():
    renamed = apply_edits(SOURCE, rename(GRAMMAR, "item", "part").edits)
    assert renamed == 'root ::= part "item" (part)* # item\n\npart ::= "x"\n'


@pytest.mark.parametrize(("old", "new"), [("item", "root"), ("item", "a_b"), ("lost", "found")])
def test_rename_refuses(old, new):
    with pytest.raises(LabError):
        rename(GRAMMAR, old, new)


def test_inserted_rules_do_not_collide():
    source = 'root ::= item list\r\nitem ::= "x" |'
    other = 'root ::= item root | list\nitem ::= item-2\nitem-2 ::= "y"\nlist ::= "."\n'
    result = apply_edits(source, insert_rules(source, other, "list").edits)
    assert judged(result, ["xyy.", "."], ["xx.", "x"])
    assert "\n" not in result.replace("\r\n", "")


def test_inserting_under_a_taken_name_keeps_the_old_rule():
    result = apply_edits(SOURCE, insert_rules(SOURCE, 'root ::= "y"', "item").edits)
    assert result == SOURCE + '\nitem-2 ::= "y"\n'
