"""Fonts that have the glyphs of the user's text, and that text's width."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from fastgini._data.messages import some, warn


def text_properties(texts: Iterable[str]) -> dict[str, Any]:
    """Keywords with which matplotlib shows these texts as they were typed."""
    families = list(rcParams["font.family"])
    lacking = {character for character in set("".join(texts)) if not character.isascii()}
    for family in families:
        lacking -= _covered(family, lacking)
    if lacking:
        lacking = _add_families(families, lacking)
    if lacking:
        _find_new_fonts()
        lacking = _add_families(families, lacking)
    if lacking:
        warn(
            f"No installed font has the characters {some(sorted(lacking))}. Install one that "
            "does, such as a Noto font (for Chinese, Japanese and Korean on Debian or Ubuntu: "
            "apt install fonts-noto-cjk), and plot again."
        )
    return {"fontfamily": families, "parse_math": False, "usetex": False}


@cache
def character_width(character: str, families: tuple[str, ...], weight: str) -> float:
    """In units of the font's size."""
    font = font_manager.FontProperties(family=list(families), weight=weight, size=1)
    framed, frame = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{character}|", "||")  # alone, a character has no space around it
    )
    return framed - frame


def _covered(family: str, characters: set[str]) -> set[str]:
    path = font_manager.findfont(font_manager.FontProperties(family=[family]))
    return _glyphs_in(font_manager.get_font(path), characters)


def _glyphs_in(font: FT2Font, characters: set[str]) -> set[str]:
    return {character for character in characters if font.get_char_index(ord(character))}


def _add_families(families: list[str], lacking: set[str]) -> set[str]:
    """Append installed families that have lacking characters. Returns those still lacking."""
    files = {font.name: font.fname for font in font_manager.fontManager.ttflist}
    for family in sorted(files, key=lambda name: ("Sans" not in name, name)):
        if not lacking:
            break
        if "lastresort" in family.replace(" ", "").lower():  # it has a placeholder for everything
            continue
        try:
            useful = _glyphs_in(FT2Font(files[family]), lacking)
        except (OSError, RuntimeError):  # removed since matplotlib listed it
            continue
        if useful and (covered := _covered(family, lacking)):
            families.append(family)
            lacking = lacking - covered
    return lacking


def _find_new_fonts() -> None:
    """matplotlib lists the fonts once, and so misses any that were installed after it."""
    manager = font_manager.fontManager
    for path in sorted(set(font_manager.findSystemFonts()) - {f.fname for f in manager.ttflist}):
        try:
            manager.addfont(path)
        except (OSError, RuntimeError, ValueError):  # a format that matplotlib cannot draw
            continue
