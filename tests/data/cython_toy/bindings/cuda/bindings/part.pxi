pxi = 1
