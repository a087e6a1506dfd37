"""Fuzz one parser with Atheris: `fuzz.py PARSER FOLDER [libFuzzer's options]`.

The folder keeps the corpus between runs, and gets each input that fails.
"""

import functools
import gzip
import importlib
import json
import pkgutil
import random
import re
import sys
import warnings
from pathlib import Path

import atheris
import numpy as np
import scipy.io
import scipy.sparse

MEMORY_MB, SECONDS_AN_INPUT, LONGEST_INPUT = 2048, 10, 4096
MESSAGES, LONGEST_MESSAGE = ("hlo_proto", "xplane", "container"), 32768
TESTS = Path(__file__).resolve().parents[1]
CASES = TESTS.parents[1] / "shared" / "cases"

WORDS = {
    "dimension": "min( max( broadcast( // N M 9223372036854775808",
    "layout": "f32 bf16 s4 pred token[] opaque <= T( L( E( S( SC( M( D( #( *( /* */ 4294967296",
    "hlo": (
        "HloModule ENTRY ROOT f32[] token[] parameter( tuple( dot( convolution( reduce( fusion( "
        "reduce-window( scatter( gather( map( while( conditional( call( dynamic-update-slice( "
        "to_apply= calls= body= condition= branch_computations={ lhs_contracting_dims={ "
        "dim_labels= window={size= metadata={ op_name= source_file= stack_frame_id= "
        "known_trip_count feature_group_count= FileNames StackFrames 9223372036854775807 <= ? "
        "b( sort( fft( custom-call( select-and-scatter( transpose( slice-start( stride= pad= "
        "lhs_dilate= rhs_dilate= direction=LT index= kind=kCustom constant( compare("
    ),
    "hlo_proto": "while call conditional fusion sort dot convolution reduce tuple parameter",
    "xplane": "hlo_op hlo_module program_id run_id flops /device:GPU:0 /device:TPU:0 Stream end:",
    "json_profile": (
        "traceEvents ph ts dur pid tid args name hlo_op hlo_module flops X B E M b e null true NaN "
        "1e308 thread_name process_name byCategory children metrics time rawTime xla printerData"
    ),
    "matrix_market": (
        "coordinate array real complex integer unsigned-integer pattern general symmetric "
        "skew-symmetric hermitian nan inf 1D+02 2147483648 9223372036854775806"
    ),
    "edge_list": (
        "source target weight from to Nodes: Edges: # % , ; | nan inf 1e3 1.0 2147483648 sym bip "
        "Undirected Type tail head time u v {'weight': 1500000000 ash"
    ),
    "container": "csr csc coo bsr dia shape data coords fill_value <i8 >f4 |O <U3 Problem .mtx",
}


SMALL_MODULE = b"""f {
 a = f32[] parameter(0)
 ROOT b = f32[] add(a, a)
}
ENTRY g {
 x = f32[4,<=8]{1,0:T(2,2)} parameter(0), metadata={op_name="a\\101" source_file="b" source_line=1}
 t = (f32[2], (), token[]) tuple(x, x)
 y = f32[4,4] dot(x, x), lhs_contracting_dims={1}, dim_labels=b0_io->b0
 ROOT z = f32[2] reduce-window(y, t), window={size=2x2}, to_apply=f
}"""


INLINE_MODULE = b"""HloModule f
ENTRY {
 i = s32[] constant(0)
 t = (s32[], b(f32[2]{0})) tuple(s32[] i, s32[] i)
 ROOT w = (s32[]) while(t), condition=
 {
  s = (s32[]) parameter(0)
  k = s32[] get-tuple-element(s), index=0
  ROOT c = pred[] compare(k, k), direction=LT
 }, body=
 {
  s = f32[4,6,5] parameter(0)
  c = f32[4,6,3] convolution(s, s), window={size=4 stride=3 lhs_dilate=4},
   dim_labels=0bf_0io->0bf
 }
}"""
EVENTS = b"""[{"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": "XLA Ops"}},
{"ph": "B", "name": "a", "pid": 1, "tid": 1, "ts": 0}, {"ph": "E", "pid": 1, "tid": 1, "ts": 9},
{"ph": "X", "name": "b", "pid": 1, "tid": 1, "ts": 1, "dur": 2.5,
"args": {"hlo_op": "b", "hlo_module": "f/g", "flops": "80", "bytes_accessed": 4}}]"""
MATRIX_MARKET = b"%%MatrixMarket matrix coordinate real symmetric\n% a\n2 2 2\n1 1 1.5\n2 1 -2\n"
OP_PROFILE = b"""{"byCategory": {"metrics": {"time": 1}, "children": [{"name": "a", "children": [
{"name": "b", "metrics": {"time": 0.5, "rawBytesAccessed": 8}, "xla": {"expression": "c"}}]}]}}"""


def xplane_seeds():
    """The fixture's modules, and its events with and without them."""
    from tensorsmith.schemas import XSpace

    space = XSpace.decode((TESTS / "profiles" / "jax_run.xplane.pb").read_bytes())
    metadata, host = space.planes
    modules = [s.bytes_value for each in metadata.event_metadata.values() for s in each.stats]
    return list(filter(None, modules)), [
        XSpace(planes).encode() for planes in ([host], [metadata, host])
    ]


def container_seeds():
    """Uncompressed, so that a changed byte changes one thing."""
    from saved_files import packed, saved

    a = scipy.sparse.csc_array(dense := np.array([[1.5, 0, 2], [0, 3, 0]]))
    others = {"b": np.array([dense * 1j, "c", {"d": a > 0}], object), "e": a * 1j}
    return [
        saved(scipy.io.savemat, others),
        saved(np.save, dense),
        packed({"a/a.mtx": MATRIX_MARKET}, compression=""),
        *(saved(scipy.sparse.save_npz, a.asformat(to), compressed=False) for to in ("csr", "dia")),
        *(saved(scipy.io.savemat, held) for held in ({"a": a}, {"Problem": {"A": a, "name": "b"}})),
        *(path.read_bytes() for path in CASES.glob("faults/*.npz")),
    ]


def seeds(name):
    if name == "container":
        return container_seeds()
    if name == "edge_list":
        return [
            b"# Nodes: 3\n0\t1\n2\t1\n",
            b'"source",target,weight\r\n0,1,2.5\r\n1,0\r\n',
            b"% sym positive\n% 2 3 3\n1 2 1 1500000000\n2 3 2 1500000001\n",
            b"Source;Target;Type;Weight\nash;elm;Undirected;1,5\nelm;oak;Directed;2\n",
            b"0 1 {'weight': 2}\n1 2 {}\n",
        ]
    if name == "hlo_proto":
        return xplane_seeds()[0]
    if name == "xplane":
        paths = [*TESTS.glob("profiles/*_1*.pb"), *CASES.glob("*/*.xplane.pb")]
        return [*xplane_seeds()[1], *(path.read_bytes() for path in paths)]
    if name == "json_profile":
        own = [EVENTS, OP_PROFILE, b'{"traceEvents": %s}' % EVENTS, gzip.compress(EVENTS)]
        return [*own, *(path.read_bytes() for path in CASES.glob("faults/*.json"))]
    if name == "dimension":
        return [b"((T+1)/2 + 1)/2", b"max(N*M - 3, broadcast(N, 1)) // 4", b"-(a+b)*(a-b)"]
    if name == "layout":
        shared = (json.loads(path.read_text())["cases"] for path in CASES.glob("xla/layouts.json"))
        own = ["(bf16[100,<=3]{1,0:T(8,128)(2,1)L(4)E(16)}, s4[?])"]
        return [text.encode() for text in own + [c["text"] for each in shared for c in each]]
    if name == "hlo":
        paths = [TESTS / "hlo" / "tiled.hlo.txt", *CASES.glob("xla/**/*.txt")]
        return [
            SMALL_MODULE,
            INLINE_MODULE,
            b"%c = s32[8]{0} copy(s32[8] %p)",
            *(path.read_bytes() for path in paths),
        ]
    return [MATRIX_MARKET, *(path.read_bytes() for path in CASES.glob("matrix-market/**/*.mtx"))]


def mutate(words, data, max_size, seed):
    """Half the changes are to whole tokens, since most changes to bytes fail at the first check."""
    rng, tokens = random.Random(seed), re.findall(rb"[\w\-]+[(=]?|.", data, re.DOTALL)
    if not tokens or rng.random() < 0.5:
        return atheris.Mutate(data, max_size)
    at = rng.randrange(len(tokens))
    end, token = at + rng.randint(1, 9), tokens[at]
    if token.isdigit():
        tokens[at] = b"%d" % (
            2 ** rng.choice([0, 1, 2, 3, 16, 31, 32, 62, 63]) + rng.randint(-1, 1)
        )
    elif token[:1].isalpha():
        alike = [each for each in (*words, *tokens) if each[-1:].isalnum() or each[-1] == token[-1]]
        tokens[at] = rng.choice(alike)
    else:
        tokens[at:end] = tokens[at:end] * rng.choice([0, 2, 3, 20, 100])
    return b"".join(tokens)[:max_size]


def main():
    name, folder, *options = sys.argv[1:]
    corpus, words = Path(folder, name), Path(folder, f"{name}.dict")
    corpus.mkdir(parents=True, exist_ok=True)
    words.write_text("".join(f'"{word}"\n' for word in WORDS[name].split()))

    # Numba cannot compile instrumented code, so the kernels are loaded first.
    kernels = importlib.import_module("tensorsmith.kernels")
    for module in pkgutil.walk_packages(kernels.__path__, f"{kernels.__name__}."):
        importlib.import_module(module.name)
    with atheris.instrument_imports(include=["tensorsmith"]):
        from parsers import PARSERS
        from tensorsmith.core import memory

        # A header may rightly ask for all the memory that is free, so that is what the cap leaves.
        memory.available_bytes = lambda: MEMORY_MB * 2**20 // 8
        # A parser is imported on first use, and outside this block would give no coverage.
        for number, seed in enumerate(seeds(name)):
            (corpus / f"seed-{number}").write_bytes(seed)
            PARSERS[name](seed)

    warnings.simplefilter("error")
    # NumPy rightly warns of an outdated header.
    warnings.filterwarnings("ignore", ".*(created on Python 2|deprecated in NumPy)")
    limits = [
        f"-rss_limit_mb={MEMORY_MB}",
        f"-timeout={SECONDS_AN_INPUT}",
        f"-max_len={LONGEST_MESSAGE if name in MESSAGES else LONGEST_INPUT}",
        f"-dict={words}",
        "-len_control=20",
        f"-artifact_prefix={corpus}-",
    ]
    mutator = functools.partial(mutate, WORDS[name].encode().split())
    # A message has no tokens, and its lengths must stay as they are.
    chosen = {} if name in MESSAGES else {"custom_mutator": mutator}
    atheris.Setup([sys.argv[0], str(corpus), *limits, *options], PARSERS[name], **chosen)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
