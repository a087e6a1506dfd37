"""Reading the statements of HLO text, in one pass."""

import contextlib
import re

from tensorsmith.core.text import abridged
from tensorsmith.hlo.graph import (
    UNSTATED,
    Computation,
    Graph,
    Instruction,
    callees_first,
    reached_from,
)
from tensorsmith.hlo.metadata import origin_in, places_in
from tensorsmith.hlo.opcodes import CALLING
from tensorsmith.hlo.twins import Twins
from tensorsmith.layout.layout import Layout

MAX_INLINE_DEPTH, MAX_CUT_LINES = 64, 100
_NAME = r"%?([A-Za-z_][\w.\-]*+)"
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_BLANK = re.compile(r"(?:\s++|//[^\n]*+|/\*.*?\*/)*+", re.DOTALL)
_MODULE = re.compile(rf"HloModule\s++(?:{_NAME}|(?=,))")
_TABLE = re.compile(r"(FileNames|FunctionNames|FileLocations|StackFrames)[ \t]*+\n")
_ROW = re.compile(r"[ \t]*+([0-9]++) ([^\n]*+)\n")
_COMPUTATION = re.compile(rf"(ENTRY\s++)?(?:{_NAME}[^\n]*)?\{{[ \t]*+(?://[^\n]*+)?\n")
_ASSIGNMENT = re.compile(rf"(ROOT\s++)?(?P<line>){_NAME}\s*+=\s*+")
# An out-of-memory error labels each instruction that it prints.
_EXCERPT = re.compile(rf"(?:XLA label:\s*+)?(?=(?:ROOT\s++)?{_NAME}\s*+=\s*+(?:b?\(|\w++\[))")
# The canonical print style puts a callee's body where its name would be.
_INLINE = re.compile(r"\s*+\{[ \t]*+\n")
_INLINE_LIST = re.compile(r"\{(?=\s*+\{[ \t]*+\n)")
_LIST_END = re.compile(r"\s*+\}")
_CALL = re.compile(rf"({'|'.join(sorted(CALLING))})=")
_COMMA = re.compile(r",")
_REST_OF_LINE = re.compile(r"[^\n]*+")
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


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._shapes: dict[str, Layout] = {}
        self._computations: dict[str, Computation] = {}
        self._twins = Twins()
        self._depth = self._cut_lines = 0
        self._has_inline = self._is_excerpt = False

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

    def _inline_callee(self) -> str:
        """Its name is that of a computation with the same text, or else a new one."""
        if self._depth == MAX_INLINE_DEPTH:
            raise self._error(f"computations are nested more than {MAX_INLINE_DEPTH} deep")
        self._depth += 1
        computation = self._body()
        self._depth -= 1
        return self._twins.name_of(computation) or self._define(None, computation)

    def _define(self, name: str | None, computation: Computation) -> str:
        name = name or f"unnamed.{len(self._computations)}"
        while name in self._computations:
            name += "_"
        self._computations[name] = computation
        self._twins.add(name, computation)
        return name

    def _inline_callees(self) -> str:
        """The value of an attribute with a name for each body in it, or "" if it has no body."""
        if not self._match(_INLINE_LIST):
            return self._inline_callee() if self._match(_INLINE) else ""
        names = []
        while self._match(_INLINE):
            names.append(self._inline_callee())
            self._match(_COMMA)
        if not self._match(_LIST_END):
            raise self._unexpected("a computation or '}'")
        return f"{{{', '.join(names)}}}"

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
                if end == "\n" and (key := _CALL.match(text, at)):
                    line, self._at = self._at, key.end()
                    if names := self._inline_callees():
                        self._has_inline = True
                        fields.append(key[0] + names)
                        start = at = self._at
                    self._at = line
            elif token == "/*" or (len(token) < 2 and token != "\n"):
                break
        raise self._unmatched(start)

    def _shape(self) -> Layout:
        start = self._at
        if self._text.startswith(("(", "b("), start):
            self._at = self._end_of_group(self._text.index("(", start))
        elif not self._match(_ARRAY):
            raise self._unexpected("a shape")
        if (text := self._text[start : self._at]) not in self._shapes:
            try:
                self._shapes[text] = Layout.parse(text)
            except ValueError as error:
                raise self._error(str(error)) from None
        return self._shapes[text]

    def _operand(self, field: str, earlier: dict[str, Instruction]) -> Instruction:
        name = _OPERAND.fullmatch(field)
        if name and name[1] in earlier:
            return earlier[name[1]]
        if not self._is_excerpt:
            raise self._error(f"operand {abridged(field)} is not defined above")
        shape = UNSTATED
        with contextlib.suppress(ValueError):
            shape = _Reader(field)._shape()
        label = name[1] if name else f"operand.{len(earlier)}"
        text = f"%{label} = {shape} parameter({len(earlier)})"
        number, origin = str(len(earlier)), origin_in("")
        earlier[label] = Instruction(
            label, shape, "parameter", [], [], number, {}, [], origin, text
        )
        return earlier[label]

    def _arguments(
        self, opcode: str, earlier: dict[str, Instruction]
    ) -> tuple[str, list[Instruction]]:
        """A literal or the operands, up to and past the closing parenthesis."""
        if opcode not in ("parameter", "constant"):
            return "", [self._operand(field, earlier) for field in self._fields(")")]
        start, self._at = self._at, self._end_of_group(self._at - 1)
        return self._text[start : min(self._at - 1, start + 30)].strip(), []

    def _instruction(self, earlier: dict[str, Instruction]) -> tuple[Instruction, bool]:
        """Read an instruction, and tell whether it is marked as the root."""
        if not (head := self._match(_ASSIGNMENT)):
            raise self._unexpected("an instruction or '}'")
        # Pasted lines come in any order, and may repeat.
        if (name := head[3]) in earlier and not self._is_excerpt:
            raise self._error(f"{abridged(name)} is defined twice")
        shape = self._shape()
        if not (opcode := self._match(_OPCODE)):
            raise self._unexpected("an opcode and its operands")
        literal, operands, fields = "", list[Instruction](), list[str]()
        try:
            literal, operands = self._arguments(opcode[1], earlier)
            middle, fields = self._at, self._fields("\n")
        except ValueError:
            self._cut_lines += 1
            if not self._is_excerpt or self._cut_lines > MAX_CUT_LINES:
                raise
            # Tools cut a long line short.
            self._match(_REST_OF_LINE)
            middle, operands = self._at, operands or [self._operand("", earlier)]
        pairs = (field.partition("=") for field in fields)
        attributes = {key.rstrip(): value.lstrip() for key, _, value in pairs}
        called = (value for key, value in attributes.items() if key in CALLING)
        if self._has_inline:
            line = ", ".join([self._text[head.start("line") : middle], *fields])
        else:
            line = self._text[head.start("line") : self._at].rstrip()
        instruction = Instruction(
            name,
            shape,
            opcode[1],
            [each.name for each in operands],
            [each.shape for each in operands],
            literal,
            attributes,
            [callee for value in called for callee in re.findall(r"[\w.\-]+", value)],
            origin_in(attributes.get("metadata", "")),
            line,
        )
        return instruction, bool(head[1])

    def _body(self) -> Computation:
        instructions, root = dict[str, Instruction](), ""
        while self._match(_BLANK) and not self._text.startswith("}", self._at):
            instruction, is_root = self._instruction(instructions)
            instructions[instruction.name] = instruction
            root = instruction.name if is_root else root
        self._at += 1
        return Computation(instructions, root or next(reversed(instructions), ""))

    def _excerpt(self) -> Graph:
        self._is_excerpt, instructions = True, dict[str, Instruction]()
        while self._match(_BLANK) and self._at < len(self._text):
            if not self._match(_EXCERPT):
                raise self._unexpected("an instruction")
            last, _ = self._instruction(instructions)
            instructions[last.name] = last
        whole = Computation(instructions, last.name)
        return Graph(last.name, "excerpt", {**self._computations, "excerpt": whole}, {}, True)

    def module(self) -> Graph:
        self._match(_BLANK)
        if _EXCERPT.match(self._text, self._at):
            return self._excerpt()
        if not (header := self._match(_MODULE)) and _MLIR.search(self._text[:5000]):
            raise ValueError(HOW_TO_GET_HLO)
        printed_by_xla = header and any("entry_computation_layout" in f for f in self._fields("\n"))
        entry, name, tables = "", "", dict[str, dict[str, str]]()
        while self._match(_BLANK) and (self._at < len(self._text) or not name):
            if table := self._match(_TABLE):
                tables[table[1]] = {row[1]: row[2] for row in iter(lambda: self._match(_ROW), None)}
            elif not (opening := self._match(_COMPUTATION)) or not (header or opening[2]):
                raise self._unexpected("a computation" if header or name else "'HloModule'")
            elif opening[2] in self._computations or (entry and opening[1]):
                self._at = opening.start()
                shown = abridged(opening[2] or "ENTRY")
                raise self._error(f"{shown} is a second entry, or is defined twice")
            else:
                name = self._define(opening[2], self._body())
                entry = name if opening[1] else entry
                self._fields("\n")
        if printed_by_xla and not entry:
            raise self._error("the text ends before the ENTRY computation")
        entry = entry or name
        title = (header and header[1]) or entry
        computations = callees_first(self._computations)
        if self._has_inline:  # a body that was repeated in another order has left a copy unused
            computations = reached_from(entry, computations)
        return Graph(title, entry, computations, places_in(tables))


def read_text(text: str) -> Graph:
    if not text:
        raise ValueError("the file is empty")
    return _Reader(re.sub("\r\n?", "\n", text.removeprefix("\ufeff")) + "\n").module()


def is_hlo(text: str) -> bool:
    """Whether text starts as a module or an instruction does."""
    reader = _Reader(text.removeprefix("\ufeff"))
    return bool(reader._match(_BLANK) and (reader._match(_MODULE) or reader._match(_EXCERPT)))
