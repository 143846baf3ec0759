"""Access to the content of a report, without a browser."""

import base64
import gzip
import json
import re

from selectolax.lexbor import LexborHTMLParser

from cptm_rs.report.plots.colors import assign_colors
from cptm_rs.report.results import ModelResults
from cptm_rs.report.timeline import Timeline


def build_results(model, formula=None):
    """Return the results behind the default report of `model`, without rendering it."""
    fitted = model.fitted_
    has_dates = {"date", "year"} & set(fitted.metadata.rows.columns)
    dates = Timeline.select(fitted, "date", None) if has_dates else None
    return ModelResults(model, fitted, None, assign_colors(fitted), dates, None, formula, True)


class ReportFile:
    def __init__(self, path):
        text = path.read_text("utf-8")
        # The scripts, which are most of the file, follow the last element with data.
        self.markup = text[: re.search(r"<script>", text).start()]
        self._tree = LexborHTMLParser(self.markup)

    def get_texts(self, selector):
        return [" ".join(node.text().split()) for node in self._tree.css(selector)]

    def get_links(self, selector):
        return [node.attributes["href"] for node in self._tree.css(selector)]

    def read_json(self, name):
        """Return the embedded data `name`, or None if the page lacks it."""
        if (node := self._tree.css_first(f"script#{name}")) is None:
            return None
        is_compressed = node.attributes["type"] == "application/gzip"
        return json.loads(
            gzip.decompress(base64.b64decode(node.text())) if is_compressed else node.text()
        )
