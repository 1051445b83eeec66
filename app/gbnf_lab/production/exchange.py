"""A request as an application sends it to an engine, and what came back."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ApiRequest:
    """The path and JSON body of an HTTP request. It holds no address and no key."""

    path: str
    body: str


@dataclass(frozen=True)
class Exchange:
    """A request that was sent as it is, with the engine's answer."""

    request: ApiRequest
    status: int
    reply: str
