"""Places with names: the sites that the user gives, and the towns of GeoNames."""
