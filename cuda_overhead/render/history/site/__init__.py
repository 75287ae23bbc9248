"""The dashboard's data. Its pages are in html/."""
