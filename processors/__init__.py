"""All the logic: values in, values out. No sockets, files or clock."""
