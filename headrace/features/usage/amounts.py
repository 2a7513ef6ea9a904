"""Sums of money. They are exact, and rounded only to be shown."""

from decimal import Decimal


def tidy(amount: Decimal) -> Decimal:
    """Without zeros at the end, or an exponent."""
    return Decimal(f"{amount.normalize():f}")


def dollars(amount: Decimal) -> str:
    """To the cent; or, for less than a dollar, to three digits."""
    short = Decimal(f"{amount:.3g}").normalize()
    return f"${amount:,.2f}" if short >= 1 or short == round(short, 2) else f"${short:f}"
