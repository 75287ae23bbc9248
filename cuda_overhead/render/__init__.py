"""Findings as tables, Markdown, JSON, a feed and a site. It decides nothing.

The modules at this level serve every topic: the formats, the heading and the units.
"""
