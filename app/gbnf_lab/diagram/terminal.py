"""The railroad diagram of one rule, as rows of styled text for a terminal."""

from rich.cells import cell_len, set_cell_size

from gbnf_lab.diagram.canvas import RAIL, Canvas, DiagramCell
from gbnf_lab.diagram.route import NO_ROUTE, LitRoute
from gbnf_lab.diagram.tracks import Chain, Circuit, Junction, Station, Track, track_of
from gbnf_lab.grammar.syntax.nodes import Grammar, Rule

_NARROWEST = 8  # With less room than this, a track is shown as an ellipsis.
_AROUND_LABEL = 3  # A space on each side, and a cell of rail.
_AROUND_LINES = 2  # The columns in which a wrapped chain turns.
_AROUND_BRANCHES = 4  # The columns in which rails part and join, and one beside each.
_BACK = "◂"


def draw_rule(
    grammar: Grammar, rule: Rule, width: int, route: LitRoute = NO_ROUTE
) -> list[list[DiagramCell]]:
    """Rows of at most `width` cells, with the route drawn heavy. The grammar may be broken."""
    track = track_of(grammar, rule, route)
    canvas = Canvas()
    x, y = canvas.place(_draw(track, max(width, _NARROWEST) - 3), 1, 0)
    canvas.width = x + 1
    canvas.rail(track.is_lit, (0, 0), (1, 0))
    canvas.rail(track.is_lit, (x, y), (x + 1, y))
    canvas.labels += [
        ((0, 0), DiagramCell("○", RAIL, track.is_lit)),
        ((x + 1, y), DiagramCell("●", RAIL, track.is_lit)),
    ]
    return canvas.rows()


def _draw(track: Track, room: int) -> Canvas:
    if isinstance(track, Station):
        return _station(track, room)
    if room < _NARROWEST:
        return _station(Station("…", "comment", track.is_lit), room)
    if isinstance(track, Chain):
        return _chain(track, room)
    return _fork(track, room) if isinstance(track, Junction) else _circuit(track, room)


def _fitted(text: str, room: int) -> str:
    return text if cell_len(text) <= room else set_cell_size(text, room - 1) + "…"


def _station(station: Station, room: int) -> Canvas:
    label = _fitted(station.label, room - _AROUND_LABEL)
    canvas = Canvas(cell_len(label) + _AROUND_LABEL)
    canvas.rail(station.is_lit, (0, 0), (canvas.width, 0))
    canvas.labels.append(((1, 0), DiagramCell(f" {label} ", station.kind, station.is_lit)))
    return canvas


def _chain(chain: Chain, room: int) -> Canvas:
    parts = [_draw(part, room - _AROUND_LINES) for part in chain.parts]
    wraps = sum(part.width for part in parts) > room
    canvas, x, y = Canvas(), int(wraps), 0
    canvas.rail(chain.is_lit, (0, 0), (x, 0))
    for part in parts:
        if wraps and x + part.width >= room:
            back = canvas.height
            corners = (x + 1, y), (x + 1, back), (1, back), (1, back + 1)
            canvas.rail(chain.is_lit, (x, y), *corners)
            canvas.labels.append(((x // 2 + 1, back), DiagramCell(_BACK, RAIL, chain.is_lit)))
            canvas.width = max(canvas.width, x + 1)
            x, y = 1, back + 1
        x, y = canvas.place(part, x, y)
    canvas.width, canvas.exit = max(canvas.width, x), y
    canvas.rail(chain.is_lit, (x, y), (canvas.width, y))
    return canvas


def _fork(fork: Junction, room: int) -> Canvas:
    parts = [_draw(branch, room - _AROUND_BRANCHES) for branch in fork.branches]
    join = max(part.width for part in parts) + 3
    canvas, top = Canvas(join + 1, exit=parts[0].exit), 0
    for branch, part in zip(fork.branches, parts, strict=True):
        x, y = canvas.place(part, 2, top)
        canvas.rail(branch.is_lit, (0, 0), (1, 0), (1, top), (2, top))
        canvas.rail(branch.is_lit, (x, y), (join, y), (join, canvas.exit), (join + 1, canvas.exit))
        top = canvas.height
    return canvas


def _circuit(circuit: Circuit, room: int) -> Canvas:
    inner = room - _AROUND_BRANCHES
    part = _draw(circuit.part, inner)
    label = _fitted(f"{_BACK} {circuit.counts} " if circuit.counts else _BACK, inner)
    turn = max(part.width, cell_len(label)) + 3
    canvas = Canvas(turn + 1, exit=part.exit)
    x, y = canvas.place(part, 2, 0)
    canvas.rail(circuit.is_lit, (0, 0), (2, 0))
    canvas.rail(circuit.is_lit, (x, y), (turn + 1, y))
    canvas.rail(False, (turn, y), (turn, part.height), (1, part.height), (1, 0))
    start = (turn + 2 - cell_len(label)) // 2
    canvas.labels.append(((start, part.height), DiagramCell(label, "repeat", False)))
    return canvas
