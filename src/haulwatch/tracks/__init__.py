"""What every step shares: the columns, geodesy, `Trips`, and their layout on disk."""
