"""The cleaning stage, which repairs raw text before it is tagged."""

from cptm_rs.text.cleaning.cleaner import Cleaner, clean_texts
from cptm_rs.text.cleaning.lemmas import remove_compound_marks

__all__ = ["Cleaner", "clean_texts", "remove_compound_marks"]
