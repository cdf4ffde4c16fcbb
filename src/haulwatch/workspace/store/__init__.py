"""`data/store/`: batches of rows, models, labels and the journal of verdicts."""
