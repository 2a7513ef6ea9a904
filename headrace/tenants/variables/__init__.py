"""Variables of a Solution, and the personal secrets of members."""
