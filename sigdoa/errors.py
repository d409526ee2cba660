"""The exceptions that sigdoa raises for a mistake in what it was given."""


class InputError(ValueError):
    """Bad input. The message is one line and names the cause."""


class AmbiguityError(InputError):
    """The sensors are too far apart to tell some directions from others."""
