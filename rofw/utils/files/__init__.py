"""Tolerant reading of users' data and source files, and atomic writing of output files."""
