"""The vehicle job, put together with its files, store and geocoder."""
