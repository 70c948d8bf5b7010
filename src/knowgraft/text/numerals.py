"""Roman numerals from I to XXXIX."""

_UNITS = ["", *"i ii iii iv v vi vii viii ix".split()]
TO_ROMAN = {str(number): "x" * (number // 10) + _UNITS[number % 10] for number in range(1, 40)}
TO_ARABIC = {roman: arabic for arabic, roman in TO_ROMAN.items()}

NUMBERED_WORDS = frozenset(
    """
    type types typ tipo class classe factor facteur faktor phase fase stage stade stadium grade
    grad level group complex part chapter volume book act war title schedule category tier mark
    """.split()
)
"""Words that a number often follows. After one of these, "X" is ten and not a letter."""


def is_numeral_after(previous: str, numeral: str) -> bool:
    """Tell whether a numeral, in either notation, surely stands for a number after this word.

    I, V and X are letters or words as often as they are numbers.
    """
    return len(TO_ROMAN.get(numeral, numeral)) > 1 or previous in NUMBERED_WORDS
