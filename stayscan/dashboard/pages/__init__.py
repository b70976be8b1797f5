"""What a browser is given: the pages and their exports."""
