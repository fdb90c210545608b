"""Text as numbers."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import BoolVector
from service.reading.cells import (
    Column,
    Doubt,
    filled,
    marked,
    matching,
    only,
    parsed,
    rewrite,
    sample,
)
from service.reading.options import DecimalMark
from service.reading.spellings import (
    CURRENCIES,
    DECORATED,
    EITHER_WAY,
    MEASURE,
    NUMBER,
    plain_number,
)
from service.reading.text_bytes import commas_as_points, may_hold

_EXACT_IN_FLOATS = 2.0**53
_PROOF = re.compile(r"[+-]?(?:\d*([.,])(?:\d{1,2}|\d{4,})|(?:0|\d{4,})([.,])\d+)")  # of the mark
_CODE = r"^\s*(\d+E\d+|\(\d+\))\s*$"
_NO_ANSWER = "^(9+[789]|77+|88+)$"  # codes, which are written bare beside any decimals
_COMMA_REMARK = "a comma is the decimal mark."


def stored_numbers(values: pa.ChunkedArray, source: pa.ChunkedArray) -> pa.ChunkedArray:
    """Floats as they are kept: null for NaN, and as integers if all are whole.

    Integers too large for floats are taken from `source`, which the floats were cast from.
    """
    if _has_fraction(values[:4]) and not pc.any(pc.is_nan(values)).as_py():
        return values
    floats = values.to_numpy()
    absent = np.isnan(floats)
    if np.count_nonzero(absent) > values.null_count:
        values = only(values, ~absent)
    present = floats[~absent] if values.null_count else floats
    if not (len(present) and present[0].is_integer() and (present == np.rint(present)).all()):
        return values
    if np.abs(present).max() >= _EXACT_IN_FLOATS:
        with suppress(pa.ArrowInvalid):
            return values if pa.types.is_floating(source.type) else source.cast(pa.int64())
        return values
    has_minus_zero = (np.signbit(present) & (present == 0)).any()
    return values if has_minus_zero else values.cast(pa.int64(), safe=False)


def _has_fraction(values: pa.ChunkedArray) -> bool:
    return any(value and value % 1 > 0 for value in values.to_pylist())


def read_plain(text: pa.ChunkedArray, decimal: DecimalMark | None) -> Column | None:
    """The usual cases, at Arrow's speed. None if any cell needs a closer look."""
    proofs = (_PROOF.fullmatch(cell or "") for cell in text[:4].to_pylist())
    proven = next((proof[1] or proof[2] for proof in proofs if proof), None)
    if decimal and proven not in (None, decimal):
        return None
    if proven == ",":
        if _count(text, "."):
            return None
        text = commas_as_points(text)
    # As integers, Arrow would take -0 for 0, and 0x1F for 31.
    may_be_whole = not proven and filled(text) and not may_hold(text, ".-xX")
    if may_be_whole and (integers := parsed(text, pa.int64())):
        return Column(values=integers)
    if (floats := parsed(text, pa.float64())) is None:
        return None
    if (values := stored_numbers(floats, text)).null_count > text.null_count:
        return None  # NaN is one more word for missing
    if proven == ",":
        return Column(values=values, decimal=",", remarks=[_COMMA_REMARK])
    if not proven and decimal != ".":
        if not (points := _count(text, ".")):
            return Column(values=values)
        if decimal or matching(text, EITHER_WAY).sum() == points:
            return None
    return Column(values=values, decimal=".")


def _count(text: pa.ChunkedArray, part: str) -> int:
    if not may_hold(text, part):
        return 0
    return pc.sum(pc.match_substring(text, part), min_count=0).as_py()


def read_numbers(text: pa.ChunkedArray, decimal: DecimalMark | None) -> tuple[Column, Doubt | None]:
    """Numbers however they are spelled. What is null in `text` is missing, the rest stray."""
    remarks: list[str] = []
    plain = rewrite(text, DECORATED, plain_number)
    fits = {mark: matching(plain, pattern) for mark, pattern in NUMBER.items()}
    points, commas = (fits["."] & ~fits[","]).sum(), (fits[","] & ~fits["."]).sum()
    proven: DecimalMark | None = "," if commas > points else "." if points else None
    if proven and _may_be_a_slip(plain, proven, int(max(commas, points))):
        proven = None
    mark = decimal or proven
    doubt = None if mark else _doubt(text, plain)
    valid = fits[mark or "."]
    if plain is not text:
        valid, remarks = _in_one_unit(text, valid)

    digits = only(plain, valid)
    grouping = "." if mark == "," else ","
    if matching(digits, f"[{grouping} ']").any():
        remarks.append("thousands separators were removed.")
        for separator in (grouping, " ", "'"):
            digits = pc.replace_substring(digits, separator, "")
    if mark == ",":
        remarks += [_COMMA_REMARK] * bool(commas or decimal)
        digits = commas_as_points(digits)
    column = Column(
        values=stored_numbers(digits.cast(pa.float64()), digits),
        strays=only(text, ~valid) if valid.sum() < filled(text) else None,
        remarks=remarks,
        decimal=proven,
    )
    return column, doubt


def are_codes(text: pa.ChunkedArray, values: pa.ChunkedArray) -> bool:
    """Whether digits would be lost: leading zeros, or more than an integer holds."""
    if pa.types.is_integer(values.type):
        if not may_hold(text, "0"):
            return False
        zeros_first = pc.sum(pc.starts_with(text, "0"), min_count=0).as_py()
        if zeros_first <= np.count_nonzero(values.to_numpy() == 0):
            return False
        return bool(matching(text, r"^0\d+$").any())
    first = text[0].as_py() or ""
    if "." in first or "," in first:
        return False
    return bool(
        np.nanmax(np.abs(values.to_numpy()), initial=0) >= _EXACT_IN_FLOATS
        and matching(text, r"^\d{16,}$").sum() == filled(text)
    )


def _may_be_a_slip(plain: pa.ChunkedArray, mark: DecimalMark, proofs: int) -> bool:
    """One 2,5 among many such as 1.234 is too little to make thousands of them all."""
    grouped = matching(plain, EITHER_WAY.replace("[.,]", "[.]" if mark == "," else ","))
    return bool(grouped.sum() > 3 * proofs and not matching(plain, "[.,].*[.,]").any())


def _doubt(text: pa.ChunkedArray, plain: pa.ChunkedArray) -> Doubt | None:
    if not (open_cells := matching(plain, EITHER_WAY.replace("$", "(?:e-2)?$"))).any():
        return None
    index = int(open_cells.argmax())
    remedy = "Set decimal=point or decimal=comma to say which is the decimal mark."
    cell = text[index].as_py()
    wholes = (matching(plain, r"^[1-9]\d\d?$") & ~matching(plain, _NO_ANSWER)).sum()
    if 4 * wholes < open_cells.sum() or matching(plain, r"^-?\d{4}").any():
        return Doubt("decimal", index, cell, remedy)
    # Whoever writes 68 without decimals seldom needs three, and does not pad 1,19 with a zero.
    is_padded = bool((open_cells & matching(plain, "0$")).any())
    hundreds = matching(plain, r"^\d{3}$")
    counted = hundreds & ~matching(plain, f"00$|{_NO_ANSWER}")  # 100 may be a cap on small values
    are_many = hundreds.sum() > open_cells.sum() or 4 * counted.sum() >= open_cells.sum()
    is_far_off = are_many and not (open_cells & matching(plain, r"^\D?\d\d")).any()
    is_sure = is_padded or bool(is_far_off)
    likely: DecimalMark = "." if "," in cell else ","
    are_thousands = is_sure or wholes > open_cells.sum()
    return Doubt("decimal", index, cell, remedy, likely if are_thousands else None, is_sure)


def code_or_number(text: pa.ChunkedArray, cell: str) -> Doubt | None:
    """A column all of cells like 2E3 may name wells, and one like (2) classes."""
    if not re.match(_CODE, cell) or matching(text, _CODE).sum() < filled(text):
        return None
    remedy = "Set types=COLUMN:category if such cells are codes, or types=COLUMN:number."
    return Doubt("types", pc.index(text, cell).as_py(), cell, remedy)


def common_unit(text: pa.ChunkedArray) -> str | None:
    """The unit that follows the number in most cells, as in 71.5 kg but not in 3m."""
    for cell in sample(text[:1000], 10):
        if measure := MEASURE.fullmatch(cell):
            fitting = matching(text, rf"^-?[\d.,]+ ?\Q{measure['unit']}\E$").sum()
            return measure["unit"] if 3 * fitting >= 2 * filled(text) else None
    return None


def _in_one_unit(text: pa.ChunkedArray, valid: BoolVector) -> tuple[BoolVector, list[str]]:
    """Among percentages a bare 15 may be 15% or 1,500%, and $5 is not €5: the rarer is stray."""
    remarks = []
    percentages = valid & matching(text, "[%\uff05]")
    if percentages.any():
        others = valid & ~percentages & matching(text, "[1-9]")
        if others.sum() > percentages.sum():
            valid = valid & ~percentages
        else:
            valid = valid & ~others
            remarks.append("percentages were read as fractions, so 12% is 0.12.")
    if (priced := valid & matching(text, f"[{CURRENCIES}]")).any():
        commonest = max((marked(pc.match_substring(text, sign)) for sign in CURRENCIES), key=np.sum)
        valid = valid & (commonest | ~priced)
        remarks.append("currency signs were removed.")
    if (valid & matching(text, r"\(")).any():
        remarks.append("numbers in brackets were read as negative.")
    return valid, remarks
