"""The correction for the temperature of an upright tank's shell, CTSh: API MPMS 12.1.1."""

from numpy.typing import ArrayLike

from monitor.gauging._arguments import Numbers, floats, one_of, plain

# Linear expansion per °F, as the standard lists it.
_STEELS = {"steel": 6.20e-6, "stainless_304": 9.60e-6, "stainless_316": 8.83e-6, "stainless_17_4": 6.00e-6}


def shell_temperature(liquid: ArrayLike, ambient: ArrayLike) -> Numbers:
    """Of a bare shell. An insulated one has the liquid's temperature."""
    return plain((7 * floats(liquid) + floats(ambient)) / 8)


def ctsh(temperature: ArrayLike, calibrated_at: float, shell: str = "steel") -> Numbers:
    """The true volume over the table's, from the shell's temperature and the one that the table is for.

    `shell` is steel (mild carbon), stainless_304, stainless_316 or stainless_17_4.
    """
    stretch = 1 + 1.8 * one_of(_STEELS, shell, "shell") * (floats(temperature) - calibrated_at)
    return plain(stretch * stretch)
