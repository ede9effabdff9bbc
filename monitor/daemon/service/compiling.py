"""The daemon's first start after an install."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from monitor.engine.compiling import ensure_compiled

log = logging.getLogger(__name__)


def compile_detector() -> None:
    ensure_compiled(_announce)


def _announce(_total: int) -> AbstractContextManager[Callable[[int], None]]:
    log.info("compiling the detector for this machine; readings wait until it is done")
    return nullcontext(lambda _done: None)
