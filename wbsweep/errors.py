"""The errors that users see: one message with the cause and the mend, and no traceback."""


class WbsweepError(Exception):
    """Something failed while running."""

    exit_status = 1

    def __init__(self, cause: str, mend: str = "") -> None:
        super().__init__(f"{cause}\n{mend}" if mend else cause)
        self.cause = cause
        self.mend = mend


class Refusal(WbsweepError):
    """The input was refused, and nothing was changed."""

    exit_status = 2
