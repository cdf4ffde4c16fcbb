"""Users' files to canonical columns.

Each format yields sheets of cells. `canonical` then takes any sheet, whether it holds fixes,
waybills or labels, to the columns of its schema.
"""
