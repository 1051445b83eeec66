"""Errors meant for people: shown as a dialog in the TUI, or a message and an exit status."""


class LabError(Exception):
    """Wrong usage or unreadable input."""

    exit_status = 2

    def __init__(self, title: str, message: str) -> None:
        super().__init__(f"{title}: {message}")
        self.title = title
        self.message = message

    @staticmethod
    def of_system(error: OSError) -> LabError:
        return LabError(f"Cannot use {error.filename or 'the output'}", f"{error.strerror}.")


class CheckError(LabError):
    """Input that was read, but failed its check."""

    exit_status = 1
