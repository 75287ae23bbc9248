"""Fill in the results that a range of commits lacks."""
