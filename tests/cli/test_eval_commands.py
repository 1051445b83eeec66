from xml.etree import ElementTree

import pytest

from gbnf_lab.cli import scoring
from gbnf_lab.evaluate import run
from gbnf_lab.evaluate.tuning import search
from gbnf_lab.generation.runner import Runner
from gbnf_lab.storage.presets import load_preset
from tests.scripted import ScriptedModel

PRESET = "grammar: root ::= {}\nprompt: '{{{{text}}}}'  # mine\ncases_file: cases.csv\n"
CASES = "text,expect\n" + "".join(f"<{n}>\x1b,{'yes' if n else 'no'}\n" for n in range(12))


@pytest.fixture
def scripted(monkeypatch, file):
    monkeypatch.setattr(scoring, "load_runner", lambda _: Runner(ScriptedModel("yes")))
    file("cases.csv", CASES)
    file("no.yaml", PRESET.format('"no"'))
    file("both.yaml", PRESET.format('"yes" | "no"'))


@pytest.mark.usefixtures("scripted")
def test_eval_compares_presets_and_guards_a_threshold(lab):
    result = lab(
        "eval", "no.yaml", "both.yaml", "--json", "--min-accuracy", 0.9, "--junit", "j.xml"
    )
    assert result.status == 1
    assert [one["accuracy"] for one in result.json["results"]] == [1 / 12, 11 / 12]
    assert result.json["comparisons"][0]["broken"] == [1]
    suites = ElementTree.parse("j.xml").getroot()
    assert [(one.get("tests"), one.get("failures")) for one in suites] == [
        ("13", "12"),
        ("13", "1"),
    ]
    result = lab("eval", "both.yaml", "--min-accuracy", 0.9)
    assert (result.status, "\x1b" in result.out) == (0, False)
    assert "both.yaml: 91.7% (65% to 99%), 11 of 12" in result.out


@pytest.mark.usefixtures("scripted")
def test_ctrl_c_reports_what_was_scored(lab, monkeypatch):
    def interrupted(*arguments, whole=run.generate_many):
        yield next(whole(*arguments))
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "generate_many", interrupted)
    result = lab("eval", "both.yaml", "no.yaml")
    assert (result.status, "stopped after 1 of 12 cases" in result.out) == (130, True)


@pytest.mark.usefixtures("scripted")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("eval", "sentiment"), "has no cases"),
        (("eval", "no.yaml", "--min-accuracy", "nan"), "Invalid value"),
        (("eval", "no.yaml", "--junit", "cases.csv"), "cases.csv"),
        (("tune", "no.yaml", "-o", "no.yaml"), "no.yaml"),
        (("tune", "no.yaml", "-o", "new.json"), "ends in .yaml"),
    ],
)
def test_wrong_usage_is_refused_and_harms_no_file(lab, tmp_path, arguments, message):
    result = lab(*arguments)
    assert (result.status, message in result.err) == (2, True)
    assert (tmp_path / "cases.csv").read_text() == CASES


@pytest.mark.usefixtures("scripted")
def test_tune_says_when_nothing_wins(lab, tmp_path):
    result = lab("tune", "no.yaml", "-o", "new.yaml")
    assert "Nothing beat the preset" in result.out
    assert not (tmp_path / "new.yaml").exists()


@pytest.mark.engines
def test_the_bundled_classifier_tunes_well_and_scores_alike_on_a_server(
    lab, tmp_path, monkeypatch, start_server
):
    monkeypatch.setattr(search, "WORK", 12_000)  # A third of the usual search.
    tuned = lab("tune", "route-ticket", "-o", "tuned.yaml", "--json", "--threads", 1).json
    assert tuned["before"] < 0.5 and tuned["after"] > 0.75
    assert load_preset(tmp_path / "tuned.yaml").history
    assert lab("test", "tuned.yaml").status == 0
    here, there = (
        lab("eval", "tuned.yaml", "--json", *model).json["results"][0]["cases"]
        for model in (("--threads", 1), ("--server", start_server("b9222")))
    )
    pairs = zip(here, there, strict=True)
    assert all(a["answer"] == b["answer"] or a["near_tie"] for a, b in pairs)
