"""File and message formats, decoded into tables of cells. Private."""
