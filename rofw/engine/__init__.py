"""Execution of one run: handling an algorithm's requests, counting evaluations, and stopping."""
