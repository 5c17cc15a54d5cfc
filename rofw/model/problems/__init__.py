"""Problem definitions: an objective, and optional capabilities for algorithms and reports."""
