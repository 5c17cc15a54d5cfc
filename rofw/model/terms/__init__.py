"""Objectives and constraints that decompose into terms, and their incremental evaluation."""
