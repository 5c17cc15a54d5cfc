"""Local worker processes, and the serialization of user code for them."""
