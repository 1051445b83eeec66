"""What a search found, as text and JSON."""

from pathlib import Path
from typing import Any

from gbnf_lab.evaluate.tuning.search import Tuning
from gbnf_lab.text import plural


def tuning_lines(tuning: Tuning, output: Path) -> list[str]:
    before, after = tuning.before, tuning.after
    search = (
        f"Tried {plural(tuning.tried, 'candidate')} on {plural(tuning.searched, 'case')}, "
        f"and held out {before.total:,} more."
    )
    if not tuning.won:
        return [
            search,
            "Nothing beat the preset by more than noise.",
            f"On the held-out cases it scores {before.summary}.",
            f"{output} was not written.",
        ]
    return [
        search,
        "",
        "On the held-out cases",
        f"  before  {before.summary}",
        f"  after   {after.summary}",
        f"  {tuning.comparison.summary}",
        "",
        "Changes",
        *(f"  {change}" for change in tuning.tuned.changes),
        "",
        f"A prompt now has {after.prompt_tokens:,.0f} tokens, where it had "
        f"{before.prompt_tokens:,.0f}.",
        f"Wrote {output}.",
    ]


def tuning_json(tuning: Tuning, output: Path) -> dict[str, Any]:
    before, after = tuning.before, tuning.after
    return {
        "before": before.accuracy,
        "after": after.accuracy,
        "changes": tuning.tuned.changes,
        "low": after.low,
        "high": after.high,
        "significant": tuning.comparison.significant,
        "prompt_tokens": {"before": before.prompt_tokens, "after": after.prompt_tokens},
        "held_out": before.total,
        "searched": tuning.searched,
        "candidates": tuning.tried,
        "output": str(output) if tuning.won else None,
    }
