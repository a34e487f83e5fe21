"""User-facing errors, each with a cause, a remedy and an exit code."""


class DshvError(Exception):
    """Shown as one or two lines: the cause, then the remedy."""

    exit_code: int

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}\n{remedy}" if remedy else cause)
        self.cause = cause
        self.remedy = remedy


class UsageError(DshvError):
    """The arguments are invalid."""

    exit_code = 2


class InputError(DshvError):
    """An image or another input is missing, corrupt or over a limit."""

    exit_code = 3


class NoAnswerError(DshvError):
    """A vision model was needed, and none answered."""

    exit_code = 4


class ConfigError(DshvError):
    """The config file, or a path or channel in it, is invalid."""

    exit_code = 5


class MachineError(DshvError):
    """An operating system failure unrelated to the input, such as a full disk under stdout."""

    exit_code = 5


class StoreError(DshvError):
    """The evidence store cannot be read or written."""

    exit_code = 5
