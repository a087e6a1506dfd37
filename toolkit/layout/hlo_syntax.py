"""Reading the statements of HLO text, in one pass."""

import re
from typing import NamedTuple

from tensorsmith.core.text import abridged
from tensorsmith.layout.layout import Layout

_NAME = r"%?([A-Za-z_][\w.\-]*+)"
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_BLANK = re.compile(r"(?:\s++|//[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
_MODULE = re.compile(rf"HloModule\s++{_NAME}")
_TABLE = re.compile(r"(FileNames|FunctionNames|FileLocations|StackFrames)[ \t]*+\n")
_ROW = re.compile(r"[ \t]*+([0-9]++) ([^\n]*+)\n")
_COMPUTATION = re.compile(rf"(ENTRY\s++)?{_NAME}[^\n]*\{{[ \t]*+(?://[^\n]*+)?\n")
_ASSIGNMENT = re.compile(rf"(?:ROOT\s++)?(?P<line>){_NAME}\s*+=\s*+")
_ARRAY = re.compile(r"\w++\[[^\]\n]*+\](?: *+\{[^}\n]*+\})?")
_OPCODE = re.compile(r"\s*+([\w\-]++)\(")
_OPERAND = re.compile(rf"(?:.*[\s/])?{_NAME}", re.DOTALL)
# Commas and line ends matter only outside brackets, where a large constant has none.
_INNER = re.compile(rf'{_STRING}|/\*.*?\*/|/\*|["()\[\]{{}}]', re.DOTALL)
_OUTER = re.compile(
    rf'{_STRING}|/\*.*?\*/|/\*|//[^\n]*+|\n[ \t]*+,|,\s*+|["()\[\]{{}}\n]|\Z', re.DOTALL
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_MLIR = re.compile(r"\b(?:stablehlo|mhlo|vhlo)\.\w|\bfunc\.func\b|^\s*+module\s++[@{a]")

HOW_TO_GET_HLO = (
    "this is StableHLO (MLIR), which has no layouts. "
    "To get HLO from JAX, save jax.jit(f).lower(*args).compile().as_text()"
)


class Instruction(NamedTuple):
    name: str
    shape: Layout
    opcode: str
    operands: list[Layout]
    attributes: dict[str, str]
    text: str


class Syntax(NamedTuple):
    name: str
    entry: str
    computations: dict[str, list[Instruction]]
    # The rows of the source location tables, by their numbers.
    tables: dict[str, dict[str, str]]


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._shapes: dict[str, Layout] = {}

    def _error(self, problem: str) -> ValueError:
        return ValueError(f"line {self._text.count(chr(10), 0, self._at) + 1}: {problem}")

    def _unexpected(self, expected: str) -> ValueError:
        found = self._text[self._at : self._at + 200].partition("\n")[0]
        rest = f"found {abridged(found)}" if self._at < len(self._text) - 1 else "the text ends"
        return self._error(f"expected {expected}, but {rest}")

    def _unmatched(self, start: int) -> ValueError:
        shown = abridged(self._text[start : start + 99])
        return self._error(f"a bracket, quote or comment is not matched in {shown}")

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _end_of_group(self, start: int) -> int:
        waiting = []
        for found in _INNER.finditer(self._text, start):
            token = found[0]
            if token in _CLOSING:
                waiting.append(_CLOSING[token])
            elif token == waiting[-1]:
                waiting.pop()
                if not waiting:
                    return found.end()
            elif token == "/*" or len(token) == 1:
                break
        raise self._unmatched(start)

    def _fields(self, end: str) -> list[str]:
        """What lies between the commas that are in no bracket, up to and past `end`."""
        text, fields = self._text, []
        start = at = self._at
        while found := _OUTER.search(text, at):
            token, at = found[0], found.end()
            if token in _CLOSING:
                at = self._end_of_group(found.start())
            elif token == end or "," in (token[:1], token[-1:]) or token.startswith("//"):
                fields.append(text[start : found.start()].strip())
                start = at
                if token == end:
                    self._at = at
                    return [field for field in fields if field]
            elif token == "/*" or (len(token) < 2 and token != "\n"):
                break
        raise self._unmatched(start)

    def _shape(self) -> Layout:
        start = self._at
        if self._text.startswith("(", start):
            self._at = self._end_of_group(start)
        elif not self._match(_ARRAY):
            raise self._unexpected("a shape")
        if (text := self._text[start : self._at]) not in self._shapes:
            try:
                self._shapes[text] = Layout.parse(text)
            except ValueError as error:
                raise self._error(str(error)) from None
        return self._shapes[text]

    def _instruction(self, earlier: dict[str, Instruction]) -> Instruction:
        if not (head := self._match(_ASSIGNMENT)):
            raise self._unexpected("an instruction or '}'")
        if head[2] in earlier:
            raise self._error(f"{abridged(head[2])} is defined twice")
        shape = self._shape()
        if not (opcode := self._match(_OPCODE)):
            raise self._unexpected("an opcode and its operands")
        operands = []
        if opcode[1] in ("parameter", "constant"):
            self._at = self._end_of_group(self._at - 1)
        else:
            for field in self._fields(")"):
                if not (name := _OPERAND.fullmatch(field)) or name[1] not in earlier:
                    raise self._error(f"operand {abridged(field)} is not defined above")
                operands.append(earlier[name[1]].shape)
        pairs = (field.partition("=") for field in self._fields("\n"))
        attributes = {key.rstrip(): value.lstrip() for key, _, value in pairs}
        line = self._text[head.start("line") : self._at].rstrip()
        return Instruction(head[2], shape, opcode[1], operands, attributes, line)

    def _body(self) -> list[Instruction]:
        instructions: dict[str, Instruction] = {}
        while self._match(_BLANK) and not self._text.startswith("}", self._at):
            instruction = self._instruction(instructions)
            instructions[instruction.name] = instruction
        self._at += 1
        self._fields("\n")
        return list(instructions.values())

    def module(self) -> Syntax:
        self._match(_BLANK)
        if not (header := self._match(_MODULE)) and _MLIR.search(self._text[:5000]):
            raise ValueError(HOW_TO_GET_HLO)
        printed_by_xla = header and any("entry_computation_layout" in f for f in self._fields("\n"))
        entry, computations, tables = (
            "",
            dict[str, list[Instruction]](),
            dict[str, dict[str, str]](),
        )
        while self._match(_BLANK) and (self._at < len(self._text) or not computations):
            if table := self._match(_TABLE):
                tables[table[1]] = {row[1]: row[2] for row in iter(lambda: self._match(_ROW), None)}
            elif not (opening := self._match(_COMPUTATION)):
                raise self._unexpected("a computation" if header or computations else "'HloModule'")
            elif opening[2] in computations or (entry and opening[1]):
                self._at = opening.start()
                raise self._error(f"{abridged(opening[2])} is a second entry, or is defined twice")
            else:
                entry = opening[2] if opening[1] else entry
                computations[opening[2]] = self._body()
        if printed_by_xla and not entry:
            raise self._error("the text ends before the ENTRY computation")
        entry = entry or list(computations)[-1]
        return Syntax(header[1] if header else entry, entry, computations, tables)


def read_syntax(text: str) -> Syntax:
    if not text:
        raise ValueError("the file is empty")
    return _Reader(re.sub("\r\n?", "\n", text.removeprefix("\ufeff")) + "\n").module()
