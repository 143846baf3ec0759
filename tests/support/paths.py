"""Locations in the repository."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLE_CSV = ROOT / "data-samples" / "speeches.csv"
STORED_DIRECTORY = ROOT / "tests" / "stored"
WORKBOOK_DIRECTORY = ROOT / "tests" / "workbooks"
