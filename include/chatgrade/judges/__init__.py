"""The judges, and the rubrics they score by."""
