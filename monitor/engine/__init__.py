"""From readings to incidents, stage by stage; `replay`, `run` and `demo` share it. Private."""
