"""Text that every command writes in the same way."""


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")  # a file's name may be in any encoding


def time_and_rate(cells: int, seconds: float) -> str:
    rate = cells / 1e9 / seconds
    return f"{seconds:.1f} s ({rate:{',.0f' if rate > 100 else '.3g'}} GCUPS)"
