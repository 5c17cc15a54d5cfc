"""The protocol between algorithms and the engine: `Algorithm`, `Run` and the request types."""
