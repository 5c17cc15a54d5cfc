"""Search spaces, with the moves and crossovers that preserve membership of each."""
