"""Any text as LaTeX that prints it, with no package and under any engine."""

import re
import unicodedata

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
_MATHEMATICS = {
    "×": r"\times", "±": r"\pm", "−": "-", "·": r"\cdot", "≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx",
    "∞": r"\infty", "→": r"\rightarrow", "←": r"\leftarrow", "‖": r"\|", "√": r"\surd", "∇": r"\nabla", "∈": r"\in",
    "∂": r"\partial", "ℓ": r"\ell", "µ": r"\mu", "°": r"{}^\circ", "†": r"{}^\dagger",
    "‡": r"{}^\ddagger", "ᵀ": r"{}^T", "⁻": "{}^-",
}  # fmt: skip
for _letter in _GREEK:
    _name = unicodedata.name(_letter).split()[-1].replace("LAMDA", "LAMBDA")
    _MATHEMATICS[_letter] = "\\" + (_name.capitalize() if _letter.isupper() else _name.lower())
for _digit, (_raised, _lowered) in enumerate(zip("⁰¹²³⁴⁵⁶⁷⁸⁹", "₀₁₂₃₄₅₆₇₈₉", strict=True)):
    _MATHEMATICS |= {_raised: f"{{}}^{_digit}", _lowered: f"{{}}_{_digit}"}

_COMMANDS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: rf"\ensuremath{{{command}}}" for character, command in _MATHEMATICS.items()},
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\`{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}",
    # After the \\ that ends a row, LaTeX would take these two for its options.
    "[": "{[}", "*": "{*}",
    "\u00a0": "~", "–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''", "…": r"\dots{}",
    "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "ł": r"\l{}",
    "Ł": r"\L{}", "©": r"\copyright{}", "®": r"\textregistered{}",
}  # fmt: skip
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u", "\u0307": ".",
    "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c",
}  # fmt: skip


def _character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character.isspace() or not character.isprintable():
        return " "
    if character.isascii():
        return character
    decomposed = unicodedata.normalize("NFD", character)
    letter, marks = decomposed[0], decomposed[1:]
    if letter.isascii() and marks in _ACCENTS:
        return f"\\{_ACCENTS[marks]}{{{letter}}}"
    # XeTeX and LuaTeX read any character. pdfTeX would stop at this one, so it prints the code point instead.
    return rf"{{\ifdefined\Umathchar {character}\else[U+{ord(character):04X}]\fi}}"


def text(words: str) -> str:
    separated = re.sub(r"-(?=-)", "-\0", unicodedata.normalize("NFC", words))  # LaTeX joins two hyphens to a dash.
    return "{}".join("".join(map(_character, part)) for part in separated.split("\0"))


def numbers(words: str) -> str:
    """Text that holds numbers, with true minus signs and with powers of ten in place of exponents like e-05."""
    written = re.sub(r"(?<=[\d)])e([-+]\d+)", lambda match: rf"${{\times}}10^{{{int(match[1])}}}$", text(words))
    written = re.sub(r"(?<![\w{])-(?=\d|inf)", "$-$", written)
    written = written.replace("{*}", r"\rlap{*}")  # A mark takes no room, so that the digits stay in line.
    return re.sub(r"\binf\b", r"$\\infty$", written).replace("$$", "")
