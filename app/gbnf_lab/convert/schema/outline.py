"""A short form of a schema, for a model to read in its prompt."""

from collections.abc import Sequence

from gbnf_lab.convert.documents.json_text import json_text
from gbnf_lab.convert.result import Neighbour
from gbnf_lab.convert.schema.reading.nodes import SchemaNode
from gbnf_lab.convert.schema.reading.schemas import read_schemas
from gbnf_lab.text import shorten

_MOST_VALUES = 400  # Past so many, the rest is shown as an ellipsis.
_MOST_DEPTH = 24
_DESCRIPTION_LENGTH = 120
_FORMATS = {"date": "YYYY-MM-DD", "time": "hh:mm:ssZ", "date-time": "YYYY-MM-DDThh:mm:ssZ"}
_LIMITS = {
    "minimum": "at least {}",
    "maximum": "at most {}",
    "exclusiveMinimum": "over {}",
    "exclusiveMaximum": "under {}",
    "maxItems": "at most {} items",
    "maxLength": "at most {} characters",
    "pattern": "matching {}",
}


def outline(source: str, neighbours: Sequence[Neighbour] = ()) -> str:
    """One line for each form of reply, such as {"name": string, "tags"?: [string]}."""
    schemas = read_schemas(source, neighbours)
    return "\n".join(_Outliner().of(reply.node) for reply in schemas.replies)


class _Outliner:
    """The writer of one outline, which counts its size and knows the schemas that are open."""

    def __init__(self) -> None:
        self._room = _MOST_VALUES
        self._open: list[SchemaNode] = []

    def of(self, node: SchemaNode) -> str:
        self._room -= 1
        if node in self._open or self._room < 0 or len(self._open) > _MOST_DEPTH:
            return "..."
        self._open.append(node)
        parts = [self._own(node), *map(self.of, node.under("$ref") + node.under("allOf"))]
        parts += (
            " | ".join(dict.fromkeys(map(self.of, node.under(k)))) for k in ("anyOf", "oneOf")
        )
        self._open.pop()
        text = " & ".join(part for part in parts if part not in ("", "any")) or "any"
        remarks = ", ".join(_remarks(node))
        return f"{text} ({remarks})" if remarks else text

    def _own(self, node: SchemaNode) -> str:
        keywords = node.keywords
        if "const" in keywords or "enum" in keywords:
            return " | ".join(map(json_text, keywords.get("enum") or [keywords.get("const")]))
        implied = ["object"] * ("properties" in keywords) or ["array"] * ("items" in keywords)
        return " | ".join(self._typed(node, name) for name in keywords.get("type", implied))

    def _typed(self, node: SchemaNode, name: str) -> str:
        keywords = node.keywords
        if name == "object" and "properties" in keywords:
            required = set(keywords.get("required", ()))
            members = (
                f"{json_text(key)}{'' if key in required else '?'}: {self.of(inner)}"
                for key, inner in keywords["properties"].items()
                if inner.keywords.get("enum") != []
            )
            return f"{{{', '.join(members)}}}"
        if name == "array" and (items := node.under("prefixItems") or node.under("items")):
            return f"[{', '.join(map(self.of, items))}]"
        return name


def _remarks(node: SchemaNode) -> list[str]:
    keywords = node.keywords
    remarks = [shorten(" ".join(node.description.split()).rstrip("."), _DESCRIPTION_LENGTH)]
    remarks.append(_FORMATS.get(name := keywords.get("format", ""), name))
    remarks += (text.format(keywords[key]) for key, text in _LIMITS.items() if key in keywords)
    return list(filter(None, remarks))
