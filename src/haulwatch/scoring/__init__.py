"""From detectors' scores to one score, a verdict and findings for each trip."""
