"""`changes`, `asv find`, `backfill` and `asv publish`.

In: the stored records of many commits. Out: their findings, more records and verdicts, and the
site. histories.py reads them for all of these, and applies the config's thresholds.
"""
