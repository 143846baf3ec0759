"""The HTML report and its charts."""

from cptm_rs.report import charts
from cptm_rs.report.page import write_report

__all__ = ["charts", "write_report"]
