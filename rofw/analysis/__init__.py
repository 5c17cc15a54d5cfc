"""Analysis of results: summaries, rankings, significance tests and parameter tuning."""
