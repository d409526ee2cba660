"""The exceptions that sigdoa raises for a mistake in what it was given."""


class InputError(ValueError):
    """Bad input. The message is one line and names the cause."""


class MissingFileError(InputError):
    def __init__(self, path: object) -> None:
        super().__init__(f"{path} does not exist")


class AmbiguityError(InputError):
    """The sensors are too far apart to tell some directions from others."""
