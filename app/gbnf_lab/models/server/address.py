"""A server's address, as typed and as it may be shown."""

import httpx

from gbnf_lab.errors import LabError

KEY_VARIABLE = "LLAMA_API_KEY"


def parse_address(address: str) -> httpx.URL:
    address = address.strip()
    try:
        url = httpx.URL(address if "://" in address else f"http://{address}")
        # An "@" further on means a password with a bare "/" or "#", part of it read as the host.
        sound = b"@" not in url.raw_path and "@" not in url.fragment
        if sound and url.scheme in ("http", "https") and url.host and (url.port or 0) < 1 << 16:
            return url
    except httpx.InvalidURL, UnicodeError:
        pass
    # It is not repeated, as it may hold a password.
    raise LabError("Not a server address", "Write it as http://host:port or https://host/path.")


def public_address(address: str) -> str:
    """Without credentials or a query, and without the /v1 that OpenAI clients are given."""
    url = parse_address(address).copy_with(userinfo=b"", query=None, fragment=None)
    return str(url).rstrip("/").removesuffix("/v1")
