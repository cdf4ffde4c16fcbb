"""What the user gets: result files, the report page, plots and the terminal summary."""
