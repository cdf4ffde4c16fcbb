"""The `grid_rnn` detector classifies routes as sequences of grid cells."""
