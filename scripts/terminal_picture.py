#!/usr/bin/env python3
"""Draws a terminal for the README: `fortitape demo | scripts/terminal_picture.py > docs/images/terminal.svg`."""

import sys
from html import escape

STEPS = ("3.", "4.", "5.")
LINE_HEIGHT, CHARACTER_WIDTH, MARGIN = 19, 7.9, 18


def colour(line: str) -> str:
    if line.lstrip().startswith("$"):
        return "#7ee787"
    return "#e6edf3" if line.startswith(" ") else "#79c0ff"


steps = [step for step in sys.stdin.read().split("\n\n") if step.startswith(STEPS)]
lines = "\n\n".join(steps).splitlines()
width = round(max(map(len, lines)) * CHARACTER_WIDTH) + 2 * MARGIN
print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{len(lines) * LINE_HEIGHT + 2 * MARGIN}"')
print('  font-family="ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="13">')
print('<rect width="100%" height="100%" rx="8" fill="#0d1117"/>')
for number, line in enumerate(lines):
    y = MARGIN + 13 + number * LINE_HEIGHT
    print(f'<text xml:space="preserve" x="{MARGIN}" y="{y}" fill="{colour(line)}">{escape(line, quote=False)}</text>')
print("</svg>")
