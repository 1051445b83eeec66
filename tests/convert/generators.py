"""Seeded random schemas, values and patterns over a small alphabet, so that they often meet."""

KEYS = ["a", "b", "c", "ab"]
PATTERNS = ["^a", "b$", "^[ab]+$", "c", "^(ab)*$", "^.{2}$", '"', "^(?!a)"]
SCALARS = [None, True, False, 0, 1, 2, 3, -4, 6, 15, 0.5, -1.25, 2.75, "", "a", "ab", "abab", 'c"b']
TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"]


def value(random, depth=2):
    kind = random.random()
    if depth and kind < 0.3:
        return {key: value(random, depth - 1) for key in random.sample(KEYS, random.randint(0, 2))}
    if depth and kind < 0.5:
        return [value(random, depth - 1) for _ in range(random.randint(0, 3))]
    return random.choice(SCALARS)


def schema(random, depth=2, *, is_inner=False):
    """`is_inner` says that a property or an item lies between here and the root."""
    if random.random() < 0.06:
        return random.choice([True, False, {"$ref": "#"} if is_inner else {}])

    def same():
        return schema(random, depth - 1, is_inner=is_inner)

    def inner():
        return schema(random, depth - 1, is_inner=True)

    def some(choices):
        return random.sample(choices, random.randint(1, 2))

    sizes = [f"{end}{what}" for end in ("min", "max") for what in ("Length", "Items", "Properties")]
    bounds = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]
    makers = [
        *[lambda: {"type": some(TYPES)}] * 3,
        lambda: {"enum": [value(random, 1) for _ in range(3)]},
        lambda: {"const": value(random, 1)},
        *[lambda: {random.choice(sizes): random.randint(0, 3)}] * 2,
        lambda: {random.choice(bounds): random.choice([0, 1, -1.25, 2.75, 15, 0.5])},
        lambda: {"multipleOf": random.choice([1, 2, 3, 0.5, 0.25])},
        lambda: {"pattern": random.choice(PATTERNS)},
        lambda: {"required": some(KEYS)},
        lambda: {"dependentRequired": {random.choice(KEYS): some(KEYS)}},
    ]
    if depth:
        makers += [
            *[lambda: {"properties": {key: inner() for key in some(KEYS)}}] * 3,
            lambda: {"patternProperties": {pattern: inner() for pattern in some(PATTERNS)}},
            lambda: {"additionalProperties": random.choice([False, inner()])},
            lambda: {random.choice(["items", "contains", "propertyNames"]): inner()},
            lambda: {"contains": inner(), random.choice(["minContains", "maxContains"]): 2},
            lambda: {"prefixItems": [inner(), inner()]},
            *[lambda: {random.choice(["allOf", "anyOf", "oneOf"]): [same(), same()]}] * 4,
            lambda: {"not": same()},
            lambda: {"if": same(), "then": same(), "else": same()},
            lambda: {"dependentSchemas": {random.choice(KEYS): same()}},
        ]
    return {k: v for make in random.sample(makers, random.randint(1, 3)) for k, v in make().items()}


def pattern(random, depth=3):
    """In the part of the syntax that Python and ECMAScript read alike."""
    if not depth or random.random() < 0.2:
        return random.choice(
            ["a", "b", "ab", ".", "[^a]", r"\d", r"\W", '["b]', "^", "$", r"\b", ""]
        )
    first, second = pattern(random, depth - 1), pattern(random, depth - 1)
    count = random.choice(["*", "+", "?", "{2}", "{0,2}", "{2,}", "+?"])
    look = random.choice([f"(?={first})", f"(?!{first})", "(?<=a)", "(?<!b)"])
    return random.choice(
        [first + second] * 3 + [f"({first}){count}"] * 3 + [f"({first}|{second})", look + second]
    )


def text(random):
    return "".join(random.choices('aab1" ', k=random.randint(0, 4)))


def mutated(random, source):
    """The source with a few characters dropped, doubled or replaced."""
    pieces = [*'{}[]()",:\\^$*+?|-#/0', "null", "true", "[]", "{}", "-1", "1e9", "(?", "\ud800"]
    for _ in range(random.randint(1, 3)):
        start = random.randrange(len(source) + 1)
        end = start + random.randint(0, 3)
        piece = random.choice(["", source[start:end] * 2, random.choice(pieces)])
        source = source[:start] + piece + source[end:]
    return source


def miswired(random, document):
    """The document with some values swapped for ones of the wrong kind."""
    if random.random() < 0.08:
        references = ["#", "#/a", "#/type/0/x", "#a", "a.json", "http://[", "#/%zz", "#/allOf/0"]
        keyword = random.choice(["$ref", "$id", "id", "$schema", "$anchor", "$dynamicRef", "items"])
        return random.choice([value(random), {keyword: random.choice([*references, [], {}])}])
    if isinstance(document, dict):
        return {key: miswired(random, inner) for key, inner in document.items()}
    if isinstance(document, list):
        return [miswired(random, inner) for inner in document]
    return document
