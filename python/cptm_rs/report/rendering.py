"""Rendering of the templates, style and scripts in assets/ to one HTML page."""

from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from cptm_rs.report.serialization import JSON_OPTIONS, compress_json, serialize_table

if TYPE_CHECKING:
    from jinja2 import Template

_ASSETS = files("cptm_rs.report") / "assets"
_SCRIPTS = (
    *("elements", "charts", "text", "search_index"),
    *("topic_list", "topic", "party", "members", "search", "router"),
)
"""In order of execution. They share the global scope."""


def render_page(**context: Any) -> str:
    from plotly.offline import get_plotlyjs

    scripts = [(_ASSETS / "scripts" / f"{name}.js").read_text("utf-8") for name in _SCRIPTS]
    style = (_ASSETS / "page.css").read_text("utf-8")
    return _load_template().render(context, style=style, scripts=[get_plotlyjs(), *scripts])


@cache
def _load_template() -> Template:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("cptm_rs.report", "assets/templates"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = JSON_OPTIONS
    environment.filters |= {
        "table": serialize_table,
        "compress": compress_json,
        "count": "{:,}".format,
    }
    return environment.get_template("page.html")
