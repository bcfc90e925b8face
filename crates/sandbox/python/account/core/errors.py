"""AWS's refusals."""

from account.core.world import Json


class AwsError(Exception):
    def __init__(self, code: str, message: str, status: int = 400, shape: str | None = None) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
        self.status = status
        # Services that left the query protocol have two names for an error: `code` and this.
        self.shape = shape

    def as_json(self) -> Json:
        return {"code": self.code, "message": self.message, "status": self.status}


def unsupported(what: str) -> AwsError:
    return AwsError("UnsupportedOperation", f"The eksact sandbox does not support {what}.")


def refuse_unknown(params: Json, known: set[str]) -> None:
    """Keeps an operation that the sandbox implements itself from ignoring part of a request."""
    for name in params.keys() - known:
        raise unsupported(f"the parameter {name} here")
