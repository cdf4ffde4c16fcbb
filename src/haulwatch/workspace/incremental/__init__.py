"""From the store to `data/results/`, touching only what new batches have changed."""
