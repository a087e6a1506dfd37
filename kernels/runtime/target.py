"""The processor that kernels are compiled for, as Numba's variables and LLVM describe it."""

import functools
import os
from typing import NamedTuple

from tensorsmith.kernels.runtime import llvm

CACHE_LINE = 64
BOUNDS_CHECKED = os.environ.get("NUMBA_BOUNDSCHECK", "").strip() not in ("", "0")


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str

    def has(self, *names: str) -> bool:
        """Whether it has any of these extensions, by LLVM's names."""
        return any(f"+{name}" in self.features.split(",") for name in names)

    @property
    def is_arm(self) -> bool:
        """Every such processor has NEON and float16, though LLVM may report no features."""
        return self.triple.startswith(("aarch64", "arm64"))


@functools.cache
def host() -> Target:
    cpu = os.environ.get("NUMBA_CPU_NAME") or llvm.host_cpu()
    features = os.environ.get("NUMBA_CPU_FEATURES", "")
    if cpu != "generic" and "NUMBA_CPU_FEATURES" not in os.environ:
        features = llvm.host_features()
        if os.environ.get("NUMBA_ENABLE_AVX") == "0":
            features = features.replace("+avx", "-avx")
    return Target(llvm.process_triple(), cpu, features)


def machine_options() -> llvm.MachineOptions:
    """The options of LLVM's target machine, as its JIT linker needs them."""
    triple, cpu, features = host()
    relocation = {"x86": "static", "pow": "pic"}.get(triple[:3], "default")
    return triple, cpu, features, 3, relocation, "jitdefault"


@functools.cache
def accumulator_bytes() -> int:
    """Bytes that a kernel can hold in vector registers while half stay free for operands."""
    if host().has("avx512f"):
        return 512
    return 256 if host().has("avx") or host().is_arm else 128


@functools.cache
def register_bytes() -> int:
    """The width of the vectors for dense arithmetic. Arm makes one of two of its 32 registers."""
    return 64 if host().has("avx512f") else 32


@functools.cache
def converts_halves() -> bool:
    """Whether it has float16 instructions. Otherwise LLVM calls a library that is absent."""
    return host().has("f16c") or host().is_arm
