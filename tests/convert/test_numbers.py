import json
import random
from decimal import Decimal

import pytest

from tests import oracle
from tests.convert.support import check, convert, warnings


@pytest.mark.parametrize("kind", ["integer", "number"])
def test_random_bounds_agree_with_arithmetic(kind):
    generator = random.Random(kind)
    for _ in range(25):
        scale = 10 ** generator.randint(0, 3)
        low = Decimal(generator.randint(-1500, 1500)) / scale
        high = low + 2 + Decimal(generator.randint(0, 2000)) / scale
        low_open, high_open = generator.choices([True, False], k=2)
        schema = {
            "type": kind,
            "exclusiveMinimum" if low_open else "minimum": float(low),
            "exclusiveMaximum" if high_open else "maximum": float(high),
        }
        gbnf = convert(schema).gbnf
        for center in (low, high, (low + high) / 2, Decimal(0)):
            for offset in ("-1", "-0.001", "0", "0.01", "1"):
                value = center + Decimal(offset)
                value = Decimal(int(value)) if kind == "integer" else value
                inside = low < value < high or value in [low][low_open:] + [high][high_open:]
                assert oracle.accepts(gbnf, f"{value:f}") == inside, (schema, value)


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"type": "integer"}, [0, -7, 2**64], [1.0, 1.5, 10**30]),
        ({"type": "number"}, [0, -0.00012345678901234567, 1e-07, 1.5e200], ["1"]),
        ({"minimum": 0, "maximum": 1}, [0, 1.0, 2.5e-07], [1.01, -1e-07, 1e16]),
        ({"exclusiveMinimum": 0}, [1e-300, 0.001, 1e20], [0, 0.0, -1]),
        ({"minimum": 1, "exclusiveMinimum": True, "maximum": 2}, [1.5, 2], [1, 1.0]),
        ({"maximum": 2, "exclusiveMaximum": False}, [2], [3]),
        ({"minimum": 1e-300, "maximum": 3e-300}, [2e-300], [0, 1]),
        ({"multipleOf": 0.01}, [1, 19.99, -0.5], [0.001]),
        ({"multipleOf": 0.25, "minimum": 0}, [0, 1.75, 2.5], [0.3, -0.25]),
        ({"multipleOf": 7}, [0, -14, 7777, 21.0], [15, 7.5]),
        ({"multipleOf": 3600, "type": "integer"}, [0, 7200, -3600], [360, 1800]),
        ({"multipleOf": 5, "minimum": 3, "exclusiveMaximum": 20}, [5, 15], [0, 20, 6]),
        ({"not": {"enum": [0, 2.5]}}, [1, -1, 2.4], [0, 0.0, 2.5]),
        ({"oneOf": [{"type": "integer"}, {"type": "number"}]}, [0.5], [1, 1.0]),
        ({"enum": [1.0, 2, True]}, [1, 1.0, 2, True], [0, False]),
    ],
)
def test_constraints(schema, valid, invalid):
    check(schema, valid, invalid)


def test_a_step_too_costly_warns_and_keeps_the_bounds():
    conversion = convert({"type": "integer", "multipleOf": 99991, "minimum": 0})
    assert [warning.split()[0] for warning in warnings(conversion)] == ['"multipleOf"']
    assert not oracle.accepts(conversion.gbnf, json.dumps(-99991))
