"""The line between what a person can put right and a bug."""


class UserError(Exception):
    """Bad input, a bad setting or an absent service.

    The message is one sentence that names the cause and the place. The command line prints it
    with no traceback.
    """
