"""The result of measuring a user's own code.

`app.user_code` makes these values, and `render.user_code` prints them.
"""
