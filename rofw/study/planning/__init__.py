"""Conversion of a study file or command-line options to a validated plan of runs."""
