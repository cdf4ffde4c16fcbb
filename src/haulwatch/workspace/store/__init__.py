"""From the inbox to `data/store/`: batches of rows, models, and the journal of verdicts."""
