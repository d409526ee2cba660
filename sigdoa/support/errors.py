"""The exceptions that sigdoa raises for a mistake in what it was given."""


class InputError(ValueError):
    """Bad input. The message is one line and names the cause."""


class MissingFileError(InputError):
    def __init__(self, path: object) -> None:
        super().__init__(f"{path} does not exist")


class AmbiguityError(InputError):
    """The sensors are too far apart to tell some directions from others."""


class NoSignalError(InputError):
    """These samples hold nothing to estimate from. A later window of the recording may."""


class IdleError(NoSignalError):
    """No channel varies, as when a receiver has not started."""
