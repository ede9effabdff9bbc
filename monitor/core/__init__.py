"""From readings to incidents, with no I/O and no clock; `replay`, `run` and `demo` share it. Private."""
