"""Rails and labels on a grid of terminal cells, and the rows of text that they make."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from rich.cells import cell_len

RAIL = "rail"
# By the weight of the arms up, right, down and left, as four digits in base 3. Heavy arms are lit.
_GLYPHS = " ╴╸╷╮┑╻┒┓╶─╾╭┬┭┎┰┱╺╼━┍┮┯┏┲┳╵╯┙│┤┥╽┧┪╰┴┵├┼┽┟╁╅┕┶┷┝┾┿┢╆╈╹┚┛╿┦┩┃┨┫┖┸┹┞╀╃┠╂╉┗┺┻┡╄╇┣╊╋"
_UP, _RIGHT, _DOWN, _LEFT = range(4)

Point = tuple[int, int]


class DiagramCell(NamedTuple):
    """A stretch of one row that has one style."""

    text: str
    kind: (
        str  # RAIL, or one of the highlighter's: string, class, token, reference, repeat, comment.
    )
    is_lit: bool


@dataclass
class Canvas:
    """A drawing that is entered at (0, 0) and left at (width, exit)."""

    width: int = 0
    height: int = 1
    exit: int = 0
    rails: list[tuple[Point, Point, bool]] = field(default_factory=list)
    labels: list[tuple[Point, DiagramCell]] = field(default_factory=list)

    def rail(self, is_lit: bool, *corners: Point) -> None:
        self.rails += ((start, end, is_lit) for start, end in pairwise(corners))
        self.height = max(self.height, *(y + 1 for _, y in corners))

    def place(self, other: Canvas, left: int, top: int) -> Point:
        """Copies a drawing in, and gives the point at which it is left."""

        def moved(point: Point) -> Point:
            return point[0] + left, point[1] + top

        self.rails += ((moved(start), moved(end), is_lit) for start, end, is_lit in other.rails)
        self.labels += ((moved(point), cell) for point, cell in other.labels)
        self.height = max(self.height, top + other.height)
        return moved((other.width, other.exit))

    def rows(self) -> list[list[DiagramCell]]:
        grid = [[DiagramCell(" ", RAIL, False)] * (self.width + 1) for _ in range(self.height)]
        for (x, y), (up, right, down, left) in self._arms().items():
            glyph = _GLYPHS[27 * up + 9 * right + 3 * down + left]
            grid[y][x] = DiagramCell(glyph, RAIL, 2 in (up, right, down, left))
        for (x, y), label in self.labels:
            size = cell_len(label.text)
            grid[y][x : x + size] = [label, *[label._replace(text="")] * (size - 1)]
        return [
            [
                DiagramCell("".join(cell.text for cell in run), *style)
                for style, run in groupby(row, lambda cell: (cell.kind, cell.is_lit))
            ]
            for row in grid
        ]

    def _arms(self) -> dict[Point, list[int]]:
        arms: dict[Point, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
        # Lit rails come last, and so lie on top.
        for start, end, is_lit in sorted(self.rails, key=lambda rail: rail[2]):
            (left, top), (right, bottom) = sorted((start, end))
            for x in range(left, right):
                arms[x, top][_RIGHT] = arms[x + 1, top][_LEFT] = 1 + is_lit
            for y in range(top, bottom):
                arms[left, y][_DOWN] = arms[left, y + 1][_UP] = 1 + is_lit
        return arms
