"""The outputs of a run: events, trace, history and result."""
