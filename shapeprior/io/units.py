"""Lengths in the units that files name."""

import unicodedata

MICROMETRE, MILLIMETRE = "µm", "mm"

_MICROMETRES = {
    ("pm", "picometer"): 1e-6,
    ("å", "angstrom"): 1e-4,
    ("nm", "nanometer"): 1e-3,
    ("μm", "um", "micron", "micrometer"): 1.0,
    ("mm", "millimeter"): 1e3,
    ("cm", "centimeter"): 1e4,
    ("in", "inch", "inche"): 25_400.0,
    ("m", "meter"): 1e6,
}


def micrometres_in(unit: str) -> float | None:
    """Return the length of a unit; None if it is none, as ImageJ's "pixel" is."""
    unescaped = unit.lower().replace("\\u00b5", "µ").replace("\\u00c5", "å")  # as ImageJ writes
    name = unicodedata.normalize("NFKC", unescaped).strip().removesuffix("s").replace("tre", "ter")
    return next((length for names, length in _MICROMETRES.items() if name in names), None)


def converted(length: float, unit: str | None, to: str) -> float:
    """Return a length in another unit, or as it is if its own is unknown."""
    source, target = micrometres_in(unit or to), micrometres_in(to)
    return length * source / target if source and target and source != target else length
