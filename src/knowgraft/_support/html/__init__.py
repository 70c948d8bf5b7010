"""HTML pages from Jinja templates, which escape every value that is not an `Html`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup as Html

STYLE = Path(__file__).with_name("style.css").read_text("utf-8")
_TEMPLATES = Environment(
    loader=PackageLoader("knowgraft", "."), autoescape=True, undefined=StrictUndefined
)


def fill(template: str, **values: object) -> Html:
    """Render a template, given by its path inside the package. The template may call `table`."""
    return Html(_TEMPLATES.get_template(template).render(values, table=table))


def tag(element: str, *children: object, **attributes: object) -> Html:
    """Return an element. In attribute names, `_` becomes `-`, and `class_` becomes `class`."""
    written = Html()
    for name, value in attributes.items():
        shown = round(value, 2) if isinstance(value, float) else value
        written += Html(' {}="{}"').format(name.rstrip("_").replace("_", "-"), shown)
    inside = Html().join(map(Html.escape, children))
    return Html("<{0}{1}>{2}</{0}>").format(element, written, inside)


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    return fill("_support/html/table.html", header=header, rows=rows)


def fragment(*body: Html) -> Html:
    """Return HTML to embed, as in a notebook, with styles that affect nothing around it."""
    return tag("div", tag("style", Html(STYLE)), *body, class_="knowgraft")


def document(title: str, *body: Html) -> str:
    """Return a complete page that loads no other resource."""
    page = fill("_support/html/document.html", title=title, body=fragment(*body))
    return page.encode("utf-8", "replace").decode()  # UTF-8 cannot hold a lone surrogate
