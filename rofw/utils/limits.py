"""Size limits that several packages share."""

MOST_VARIABLES = 10_000_000
