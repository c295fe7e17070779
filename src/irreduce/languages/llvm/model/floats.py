"""Floating-point literals of LLVM 23, in the spelling that every older LLVM reads."""

import functools
import re
from fractions import Fraction
from typing import NamedTuple

from irreduce.languages.llvm.model.lexer import NEW_FLOAT

DECIMAL = r"[-+]?\d{1,400}\.\d{0,400}(?:[eE][-+]?\d{1,4})?"
LITERAL = rf"f0x[0-9A-Fa-f]+|{NEW_FLOAT}|{DECIMAL}"


class Format(NamedTuple):
    exponent: int
    fraction: int
    """Both in bits."""
    prefix: str

    @property
    def bias(self) -> int:
        return (1 << self.exponent - 1) - 1

    @property
    def infinity(self) -> int:
        return ((1 << self.exponent) - 1) << self.fraction

    @property
    def sign(self) -> int:
        return 1 << self.exponent + self.fraction


DOUBLE = Format(11, 52, "0x")
FORMATS = {
    "half": Format(5, 10, "0xH"),
    "bfloat": Format(8, 7, "0xR"),
    "float": Format(8, 23, "0x"),
    "double": DOUBLE,
    "x86_fp80": Format(15, 63, "0xK"),
    "fp128": Format(15, 112, "0xL"),
    "ppc_fp128": DOUBLE._replace(prefix="0xM"),  # Its second double is left zero.
}


@functools.lru_cache(maxsize=4096)
def old_spelling(literal: str, type_name: str) -> str:
    """An old LLVM takes a decimal only for a double, or where a narrower type holds it exactly."""
    form = FORMATS[type_name]
    if literal.startswith("f0x"):
        return _written(int(literal[3:], 16), type_name)
    bits = _magnitude(literal.lstrip("+-"), form)
    if re.fullmatch(DECIMAL, literal) and "fp" not in type_name:
        as_double = Fraction(abs(float(literal))) if bits != form.infinity else None
        if form is DOUBLE or as_double == _value(bits, form):
            return literal
    bits |= form.sign * literal.startswith("-")
    if type_name == "x86_fp80":  # It stores the leading one that the others imply.
        top, fraction = divmod(bits, 1 << form.fraction)
        bits = (top << 1 | bool(bits & form.infinity)) << form.fraction | fraction
    return _written(bits, type_name)


def _magnitude(text: str, form: Format) -> int:
    if text == "inf":
        return form.infinity
    if "nan" in text:
        quiet, payload = 1 << form.fraction - 1, text.partition("(")[2].rstrip(")")
        return form.infinity | quiet * (text[0] != "s") | int(payload or "0", 16) % quiet
    if not (hexadecimal := re.fullmatch(r"0x(\w+)\.(\w*)[pP](.*)", text)):
        return _rounded(Fraction(text), form)
    whole, part, power = hexadecimal.groups()
    return _rounded(int(whole + part, 16) * Fraction(2) ** (int(power) - 4 * len(part)), form)


def _rounded(value: Fraction, form: Format) -> int:
    if not value:
        return 0
    power = value.numerator.bit_length() - value.denominator.bit_length()
    power = max(power - (value < Fraction(2) ** power), 1 - form.bias)
    # The leading one carries into the exponent, which is also right for subnormal numbers.
    significand = round(value * Fraction(2) ** (form.fraction - power))
    return min(((power + form.bias - 1) << form.fraction) + significand, form.infinity)


def _value(bits: int, form: Format) -> Fraction:
    exponent, fraction = divmod(bits, 1 << form.fraction)
    significand = fraction + (bool(exponent) << form.fraction)
    return significand * Fraction(2) ** (max(exponent, 1) - form.bias - form.fraction)


def _written(bits: int, type_name: str) -> str:
    form = FORMATS[type_name]
    if type_name == "float":  # It is written as the double of the same value.
        is_negative, size = divmod(bits, form.sign)
        payload = (size - form.infinity) << DOUBLE.fraction - form.fraction
        wide = _rounded(_value(size, form), DOUBLE) if payload < 0 else DOUBLE.infinity | payload
        return _written(wide | DOUBLE.sign * is_negative, "double")
    if "128" in type_name:
        high, low = divmod(bits, 1 << 64)
        return f"{form.prefix}{low:016X}{high:016X}"
    return f"{form.prefix}{bits:0{form.sign.bit_length() + 3 >> 2}X}"
