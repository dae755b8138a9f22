"""A tree in Graphviz's dot language."""

from __future__ import annotations

import re
from functools import lru_cache
from html import escape

from fastgini._render.boxes import FAINT_TEXT, LINE_COLOUR, Box, Style, boxes
from fastgini._render.words import Words

TITLE_POINTS, TEXT_POINTS = 12, 10
#: Graphviz reads such text as a character's name, even in a quoted string.
ENTITY = re.compile(r"&(?=#?\w*;)")


def to_dot(words: Words, style: Style, fontname: str, rotate: bool, leaves_parallel: bool) -> str:
    font = f"fontname={_quoted([fontname])}, fontsize={TEXT_POINTS}"
    corners = "filled,rounded" if style.rounded else "filled"
    lines = [
        "digraph Tree {",
        f"graph [{font}, rankdir={'LR' if rotate else 'TB'}, ordering=out, ranksep=0.25, "
        f'fontcolor="{FAINT_TEXT}", label={_quoted(words.notes())}];',
        f'node [{font}, shape=box, style="{corners}", color="{LINE_COLOUR}"];',
        f'edge [{font}, color="{LINE_COLOUR}", arrowsize=0.6];',
    ]
    leaves = []
    for i, box in enumerate(boxes(words, style)):
        if box.is_leaf:
            leaves.append(str(i))
        dashes = f', style="{corners},dashed"' if box.dashed else ""
        lines.append(f'{i} [label=<{_label(box)}>, fillcolor="{box.colour}"{dashes}];')
        if box.parent >= 0:
            lines.append(f"{box.parent} -> {i} [label={_quoted([f' {t} ' for t in box.edge])}];")
    if leaves_parallel:
        lines.append(f"{{rank=same; {' '.join(leaves)}}}")
    return "\n".join([*lines, "}\n"])


def _label(box: Box) -> str:
    title = f'<font point-size="{TITLE_POINTS}"><b>{_markup(box.title or " ")}</b></font>'
    rows = f"<tr><td>{title}</td></tr><tr><td>{'<br/>'.join(map(_markup, box.lines))}</td></tr>"
    return f'<table border="0" cellpadding="0">{rows}</table>'


@lru_cache(1024)  # names and small leaves' lines come up again and again
def _markup(text: str) -> str:
    return escape(text, quote=False).replace("\\", "\\\\").replace("]", "&#93;")


def _quoted(lines: list[str]) -> str:
    escaped = [line.replace("\\", "\\\\").replace('"', '\\"') for line in lines]
    return '"' + ENTITY.sub("&amp;", "\\n".join(escaped)) + '"'
