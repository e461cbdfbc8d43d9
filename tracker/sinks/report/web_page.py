"""The frame of a self-contained HTML page."""

import base64
from html import escape
from importlib.resources import files


def web_page(title: str, body: str, more_style: str = "") -> str:
    """`title` is text; `body` is HTML."""
    style = files("tracker.sinks.report").joinpath("report.css").read_text("utf-8") + more_style
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)} · haartrack</title><style>{style}</style><h1>{escape(title)}</h1>{body}"
    )


def inline_image(content: bytes, kind: str, description: str = "") -> str:
    encoded = base64.b64encode(content).decode()
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{encoded}">'
