"""A missing server or tool skips its tests, except where every one is required."""

import os

import pytest

REQUIRED = os.environ.get("TANKWATCH_REQUIRE_SERVERS") == "1"


def missing(reason):
    (pytest.fail if REQUIRED else pytest.skip)(reason)
