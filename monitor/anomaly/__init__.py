"""MIL-LOF: bags of instances, scored in a stream or over a whole history. Private."""
