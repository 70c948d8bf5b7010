"""Pages, from Jinja templates that escape every value but `Html`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup as Html

STYLE = Path(__file__).with_name("style.css").read_text("utf-8")
_TEMPLATES = Environment(
    loader=PackageLoader("knowgraft", "."), autoescape=True, undefined=StrictUndefined
)


def fill(template: str, **values: object) -> Html:
    """`template` is a path inside the package. It may call `table`."""
    return Html(_TEMPLATES.get_template(template).render(values, table=table))


def tag(element: str, *children: object, **attributes: object) -> Html:
    """Underscores in attribute names stand for hyphens, and one may end `class_`."""
    written = Html()
    for name, value in attributes.items():
        shown = round(value, 2) if isinstance(value, float) else value
        written += Html(' {}="{}"').format(name.rstrip("_").replace("_", "-"), shown)
    inside = Html().join(map(Html.escape, children))
    return Html("<{0}{1}>{2}</{0}>").format(element, written, inside)


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    return fill("_support/html/table.html", header=header, rows=rows)


def fragment(*body: Html) -> Html:
    """With its own styles, which touch nothing around it: for a notebook, say."""
    return tag("div", tag("style", Html(STYLE)), *body, class_="knowgraft")


def document(title: str, *body: Html) -> str:
    """A whole page that loads nothing."""
    page = fill("_support/html/document.html", title=title, body=fragment(*body))
    return page.encode("utf-8", "replace").decode()  # UTF-8 cannot hold a lone surrogate
