"""Read users' files into the columns of a schema.

`read` opens each file with the reader of its format, which yields sheets of cells. `headers` finds
the column of each field, and `canonical` converts the cells, with one module for each kind of cell.
Fixes, waybills and labels all take this path.
"""
