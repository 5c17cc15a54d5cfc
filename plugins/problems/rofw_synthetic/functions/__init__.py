"""Test functions of real variables."""
