"""The output files of a study: the HTML report, its figures and tables, and data exports."""
