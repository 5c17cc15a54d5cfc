"""MIMIC, an estimation-of-distribution algorithm.

The modules `bits`, `categorical` and `gaussian` are model families with one interface:
`allocate_model`, `summarize_samples`, `compute_mutual_information` and `sample_rows`.
"""
