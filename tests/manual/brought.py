"""What a page's reader brings because no command can make it, such as photos.

Each function lays those files in the page's folder.
"""

BROUGHT = {}
