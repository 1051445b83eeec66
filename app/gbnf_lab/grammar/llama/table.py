"""The table of rules that llama.cpp builds from a grammar, as far as its checks can see it.

llama.cpp makes a rule of each group and of each optional copy in a repeat, and judges those
rather than the source. Its checks only look at how rules begin, so a sequence here stops at its
first terminal, and the optional copies of a repeat are one row.
"""

from dataclasses import dataclass, field

from gbnf_lab.grammar.limits import MAX_REPEATS
from gbnf_lab.grammar.syntax.nodes import (
    Alternative,
    CharClass,
    Grammar,
    Group,
    Item,
    Literal,
    Reference,
    Repeat,
    Rule,
    TokenSet,
)

# Operators stacked on one item multiply its run, but add nothing new to how it begins.
_LONGEST_RUN = 16


@dataclass(eq=False, slots=True)
class TableRow:
    """One of llama.cpp's rules: a named one, a group, or the optional copies of a repeat."""

    number: int  # llama.cpp's symbol id.
    rule: Rule | None = None  # The definition that it comes from, if there is one.
    node: Rule | Group | Repeat | None = None
    alternatives: list[Symbols] = field(default_factory=list)
    copies: int = 1


TerminalKey = tuple[object, ...]
Symbols = list[TableRow | TerminalKey]


class RuleTable:
    """llama.cpp's rules for a grammar, with the repeats that it would refuse."""

    def __init__(self, grammar: Grammar) -> None:
        self.rows: list[TableRow] = []
        self.named: dict[str, TableRow] = {}
        self.empty_repeats: list[Repeat] = []
        self.oversized: list[tuple[Rule, Repeat, int]] = []  # With the rules that it would make.
        self.at_limit: list[tuple[Rule, Repeat]] = []  # These make exactly as many as it allows.
        self._symbols = 0
        for rule in grammar.definitions:
            self._define(rule)

    def _row(self, count: int = 1) -> TableRow:
        self._symbols += count
        self.rows.append(row := TableRow(self._symbols - 1, copies=count))
        return row

    def _name(self, name: str) -> TableRow:
        if name not in self.named:
            self.named[name] = self._row()
        return self.named[name]

    def _define(self, rule: Rule) -> None:
        # Symbols are numbered in source order, and the repeat limit depends on those numbers.
        pending: list[Alternative | Item | TableRow | tuple[Repeat | Alternative]] = []
        runs: list[Symbols] = []
        weight = 1  # The rules that the latest item stands for: llama.cpp's n_prev_rules.

        def enter(row: TableRow, node: Rule | Group) -> None:
            row.rule, row.node = rule, node
            pending.append(row)
            pending.extend(reversed(node.alternatives))

        enter(self._name(rule.name), rule)
        while pending:
            task = pending.pop()
            if type(task) is Reference:
                runs.append([self._name(task.name)])
                weight = 1
            elif type(task) is Literal:
                runs.append([(False, (task.codes[:1] * 2,))] if task.codes else [])
                weight = 1
            elif type(task) is CharClass:
                runs.append([(task.negated, task.ranges)] if task.ranges else [])
                weight = 1
            elif type(task) is Alternative:
                if len(task.items) != 1:
                    pending.append((task,))
                pending += task.items[::-1]
            elif type(task) is Repeat:
                pending += (task,), task.item
            elif type(task) is Group:
                enter(self._row(), task)
            elif isinstance(task, tuple):
                if isinstance(done := task[0], Repeat):
                    weight = self._repeat(rule, done, runs, weight)
                else:
                    runs.append(_joined(_pop(runs, len(done.items))))
            elif isinstance(task, TableRow) and isinstance(task.node, (Group, Rule)):
                task.alternatives = _pop(runs, len(task.node.alternatives))
                runs.append([task])
                weight = self._symbols - task.number
            else:
                runs.append(
                    [
                        (task.negated, task.ranges[:1], task.name)
                        if isinstance(task, TokenSet)
                        else ()
                    ]
                )
                weight = 1

    def _repeat(self, rule: Rule, repeat: Repeat, runs: list[Symbols], weight: int) -> int:
        once = runs[-1][:_LONGEST_RUN]
        if not once:
            self.empty_repeats.append(repeat)
            return weight
        weight *= repeat.maximum or repeat.minimum or 1
        if weight == MAX_REPEATS:
            self.at_limit.append((rule, repeat))
        elif weight > MAX_REPEATS:
            self.oversized.append((rule, repeat, weight))
            weight = 1
        parts = [once] * min(repeat.minimum, 2)
        if optional := 1 if repeat.maximum is None else repeat.maximum - repeat.minimum:
            row = self._row(optional)
            row.rule, row.node = rule, repeat
            row.alternatives = [_joined([once, [row]]) if repeat.maximum is None else once, []]
            parts.append([row])
        runs[-1] = _joined(parts)
        return weight


def _pop(runs: list[Symbols], count: int) -> list[Symbols]:
    taken = runs[len(runs) - count :]
    del runs[len(runs) - count :]
    return taken


def _joined(runs: list[Symbols]) -> Symbols:
    whole: Symbols = []
    for run in runs:
        whole += run
        if run and type(run[-1]) is tuple:
            break
    return whole
