"""The retail and station analyses, put together."""
