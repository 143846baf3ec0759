"""The data and the charts of each view of the report."""
