"""The counts that every engine can repeat by."""

MOST_REPEATS = 1990  # A little under llama.cpp's limit, which also counts the rules of groups.
_WIDEST_RANGE = 250  # llama-cpp-python nests one group for each optional repeat.


def count_ranges(low: int, high: int | None) -> list[tuple[int, int | None]]:
    """Adjacent ranges, each narrow enough for every engine, that together are the given one."""
    if high is None or high > MOST_REPEATS or high - low <= _WIDEST_RANGE:
        return [(low, high)]
    starts = [low, *range(low + _WIDEST_RANGE + 1, high + 1, _WIDEST_RANGE)]
    return list(zip(starts, [*(start - 1 for start in starts[1:]), high], strict=True))
