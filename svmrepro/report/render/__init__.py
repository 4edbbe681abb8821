"""One renderer a format. Each escapes text in one function, `_escape`."""
