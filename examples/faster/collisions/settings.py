# The side of one cell of the grid, in multiples of the reach. Any value from 1 up gives the same pairs.
CELL_SIZE = 10
