"""The `mutation_lstm` detector finds fixes that do not follow from the fixes before them."""
