"""Gene-pool optimal mixing, on a pyramid of populations."""
