"""Linear regression on a formula of metadata. Importing it loads formulaic and pandas."""
