"""The parts of a page of HTML. Every text that they are given is escaped here."""

import base64
import html
import io
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NewType, TypeAlias

from matplotlib import style
from matplotlib.figure import Figure

from streamavg._display.text import printable
from streamavg._insight.intervals import Interval

Html = NewType("Html", str)

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_SVG = {
    "svg.fonttype": "none",  # text stays text, for the browser has more fonts
    "svg.hashsalt": "streamavg",  # so that equal states give equal pages
    "legend.fontsize": 9,
}
_OPEN_ROWS = 25  # a longer table is folded after so many
_STYLE = """
body{margin:0;background:#f4f5f7;color:#1d2430;font:15px/1.5 system-ui,sans-serif}
main{max-width:1060px;margin:auto;padding:32px 20px}
h1{margin:0;font-size:26px;line-height:1.25}h2{margin:0 0 8px;font-size:18px}
h1,p,td,th,.card{overflow-wrap:anywhere}p{margin:6px 0;max-width:85ch}
header p,footer,small,.card span,.note{color:#596273}footer{margin-top:20px;font-size:13px}
.finding{font-weight:600;color:#b04400}table+.note{margin-top:24px}
section,.card{background:#fff;border:1px solid #dfe3e9;border-radius:8px}
section{margin-top:16px;padding:18px 22px;overflow-x:auto}
.cards{display:grid;grid-template-columns:repeat(auto-fit,minmax(150px,1fr));gap:12px}
header{margin-bottom:20px}
.card{padding:12px 16px;display:grid;grid-row:span 3;grid-template-rows:subgrid;gap:0}
.card *{display:block}.card span{font-size:13px}
.card b{font-size:28px;line-height:1.3}
table{width:100%;min-width:620px;margin:8px 0;border-collapse:collapse;table-layout:fixed}
td,th{padding:5px 10px;border-bottom:1px solid #eceef2;text-align:right;font-weight:400}
td{font-variant-numeric:tabular-nums}thead th{color:#596273;font-size:13px;border-color:#c5cbd6}
tr>:first-child{width:24%;text-align:left;padding-left:0;unicode-bidi:plaintext}
td small{display:block;font-size:12px;line-height:1.2}summary{cursor:pointer;color:#0072b2}
.bar{position:relative;height:10px;background:#eceef2;border-radius:2px}
.bar i,.bar u{position:absolute}.bar i{left:0;height:10px;background:#7db7dc;border-radius:2px}
.bar u{top:4px;height:2px;background:#1d2430}
.figures{display:flex;flex-wrap:wrap;gap:20px;justify-content:center;margin:16px 0}
figure{margin:0;max-width:100%}img{max-width:100%;display:block;margin:auto}
figcaption{width:0;min-width:100%;color:#596273;font-size:13px;text-align:center}
@media print{body{background:#fff}figure,tr,.card{break-inside:avoid}*{print-color-adjust:exact}}
"""


@dataclass(frozen=True)
class Value:
    """A metric, with its interval if it has one."""

    value: float
    interval: Interval | None = None


Cells: TypeAlias = list[str | Value]


def text(words: str) -> Html:
    return Html(html.escape(printable(words)))


def joined(parts: Iterable[Html]) -> Html:
    return Html("\n".join(filter(None, parts)))


def paragraphs(sentences: Iterable[str], kind: str = "") -> Html:
    start = f'<p class="{kind}">' if kind else "<p>"
    return joined(Html(f"{start}{text(sentence)}</p>") for sentence in sentences)


def section(heading: str, *parts: Html) -> Html:
    body = joined(parts)
    return Html(body and f"<section><h2>{text(heading)}</h2>\n{body}</section>")


def _figures_of(shown: Value) -> tuple[str, str]:
    value, interval = shown.value, shown.interval
    if math.isnan(value):
        return "–", ""
    digits = 5 if 0.9995 <= value < 1 else 3  # an imperfect model must not read 1.000
    if interval is None:
        return f"{value:.{digits}f}", ""
    ends = f"{interval.low:.3f} – {interval.high:.3f}{'' if interval.reliable else ' *'}"
    return f"{value:.{digits}f}", f"<small>{ends}</small>"


def cards(values: dict[str, Value]) -> Html:
    card = '<div class="card"><span>{}</span><b>{}</b>{}</div>'.format
    each = (card(text(title), *_figures_of(value)) for title, value in values.items())
    return Html(f'<div class="cards">{"".join(each)}</div>')


def bar(shown: Value) -> str:
    """A value from 0 to 1 as a bar, with its interval as a line."""
    value, interval = shown.value, shown.interval
    if not 0 <= value <= 1:
        return ""
    line = ""
    if interval is not None:
        low, high = max(interval.low, 0), min(interval.high, 1)
        line = f'<u style="left:{low:.1%};width:{high - low:.1%}"></u>'
    return f'<div class="bar"><i style="width:{value:.1%}"></i>{line}</div>'


def table(header: Sequence[str], rows: Sequence[Cells], barred: int | None = None) -> Html:
    """The first column holds names. The column `barred` is also drawn, in a last column."""

    def line(row: Cells) -> str:
        first, *cells = (text(x) if isinstance(x, str) else "".join(_figures_of(x)) for x in row)
        if barred is not None and isinstance(drawn := row[barred], Value):
            cells.append(bar(drawn))
        return f'<tr><th scope="row">{first}</th><td>{"</td><td>".join(cells)}</td></tr>'

    def part(rows: Sequence[Cells]) -> str:
        titles = [*header] if barred is None else [*header, f"{header[barred]}, 0 to 1"]
        head = "".join(f'<th scope="col">{text(title)}</th>' for title in titles)
        body = "\n".join(map(line, rows))
        return f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>"

    if len(rows) <= _OPEN_ROWS + 5:
        return Html(part(rows))
    summary = f"<summary>{len(rows) - _OPEN_ROWS:,} more</summary>"
    return Html(f"{part(rows[:_OPEN_ROWS])}<details>{summary}{part(rows[_OPEN_ROWS:])}</details>")


def picture(caption: str, draw: Callable[..., object], width: float, height: float) -> Html:
    """What `draw(ax=...)` draws at this size in inches, as an image inside the page."""
    figure, file = Figure((width, height), layout="constrained"), io.BytesIO()
    with style.context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(ax=figure.subplots())
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
    image = f'<img alt="{text(caption)}" src="{source}">'
    return Html(f"<figure>{image}<figcaption>{text(caption)}</figcaption></figure>")


def side_by_side(*pictures: Html) -> Html:
    return Html(f'<div class="figures">{joined(pictures)}</div>' if any(pictures) else "")


def document(title: str, facts: Sequence[str], body: Iterable[Html], notes: Sequence[str]) -> str:
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{text(title)}</title><style>{_STYLE}</style></head>
<body><main><header><h1>{text(title)}</h1>{paragraphs(facts)}</header>
{joined(body)}
<footer>{paragraphs(notes)}</footer></main></body></html>
"""
