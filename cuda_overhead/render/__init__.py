"""Findings as tables, Markdown, JSON, a feed and a site. It decides nothing."""
