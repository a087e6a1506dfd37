"""Figures and users' text, as they are shown."""


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a terminal cannot act on them."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def abridged(text: str, around: int = 0, width: int = 60) -> str:
    """Users' text quoted for a message: all of it, or if it is long the part `around` a place."""
    start = max(0, min(around - width // 2, len(text) - width))
    before, after = "..." if start else "", "..." if start + width < len(text) else ""
    return f"{before}{text[start : start + width]!r}{after}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_count(count: float) -> str:
    for size, prefix in (1, ""), (1e3, " k"), (1e6, " M"), (1e9, " G"), (1e12, " T"):
        if count < 999.5 * size:
            return f"{count / size:.3g}{prefix}"
    return f"{count / 1e15:.3g} P"


def format_bytes(count: float) -> str:
    from rich.filesize import decimal

    return decimal(int(count))


def format_seconds(seconds: float) -> str:
    for unit, size in (("us", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"
