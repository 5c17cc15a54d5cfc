"""Maximum satisfiability."""
