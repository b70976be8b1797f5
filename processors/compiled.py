"""Typed decorators for loops that numba compiles and caches on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """For small helpers of hot loops, where a call would count references to each array."""
    return cast(Function, numba.njit(cache=True, error_model="numpy", inline="always")(function))
