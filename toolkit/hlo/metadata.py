"""Reading from HLO text where each instruction comes from."""

import re

from tensorsmith.hlo.graph import Origin, Place, places_of_frames

_PAIR = re.compile(r'(?<!\w)(\w++)=(?:"((?:[^"\\]++|\\.)*+)"|([\w\-]++))')
_ESCAPE = re.compile(rb"""\\([0-3][0-7]{2}|[nrt"'\\])""")
_ESCAPES = {b"n": b"\n", b"r": b"\r", b"t": b"\t"}
_NOWHERE = Origin()


def _pairs(text: str) -> dict[str, str]:
    return {key: quoted or bare for key, quoted, bare in _PAIR.findall(text)}


def _number(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else 0


def _escaped_byte(found: re.Match[bytes]) -> bytes:
    code = found[1]
    return bytes([int(code, 8)]) if code.isdigit() else _ESCAPES.get(code, code)


def _unescaped(text: str) -> str:
    """XLA writes a string as C does, with each byte past ASCII in octal.

    Any other backslash, as in a Windows path that was typed in, stands for itself.
    """
    return _ESCAPE.sub(_escaped_byte, text.encode(errors="replace")).decode(errors="replace")


def origin_in(metadata: str) -> Origin:
    if not metadata:
        return _NOWHERE
    fields = _pairs(metadata)
    place = Place(_unescaped(fields.get("source_file", "")), _number(fields.get("source_line")))
    return Origin(
        _unescaped(fields.get("op_name", "")), place, _number(fields.get("stack_frame_id"))
    )


def places_in(tables: dict[str, dict[str, str]]) -> dict[int, Place]:
    """`tables` has the rows of those that follow a module's first line, by their numbers."""
    files = {key: _unescaped(row.strip()[1:-1]) for key, row in tables.get("FileNames", {}).items()}
    locations, rows = (
        {_number(key): _pairs(row) for key, row in tables.get(name, {}).items()}
        for name in ("FileLocations", "StackFrames")
    )
    # XLA prints each caller's number too high by one. The first frame has no caller, so it tells.
    excess, frames = _number(rows.get(1, {}).get("parent_frame_id")), {}
    for number, row in rows.items():
        location = locations.get(_number(row.get("file_location_id")), {})
        file = files.get(location.get("file_name_id", ""), "")
        caller = _number(row.get("parent_frame_id")) - excess
        frames[number] = Place(file, _number(location.get("line"))), caller
    return places_of_frames(frames)
