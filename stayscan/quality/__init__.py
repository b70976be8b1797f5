"""The quality job, put together with its files and store."""
