"""Who may use the server: anyone with the token or, without one, programs on this machine."""

from __future__ import annotations

import base64
import binascii
import hmac
import ipaddress
import re

from starlette.exceptions import HTTPException
from starlette.types import Scope

TOKEN = "STREAMSHIFT_TOKEN"
_LOCAL_HOST = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])\.?(:\d+)?", re.IGNORECASE)


def check_address(address: str, token: str) -> None:
    """Refuse to listen where others could teach the models, or read what they know."""
    if not (token or ipaddress.ip_address(address).is_loopback):
        raise ValueError(
            f"Other machines can reach {address}, so it needs a token. Put a long random secret in "
            f"the environment variable {TOKEN}, and send it as 'Authorization: Bearer SECRET'."
        )


def check_request(scope: Scope, headers: dict[bytes, bytes], token: str) -> None:
    if not token:
        # A page on the web can point its own name at this machine, but cannot change this header.
        if not _LOCAL_HOST.fullmatch(headers.get(b"host", b"")):
            problem = f"Call this server localhost or 127.0.0.1. Other names need {TOKEN}."
            raise HTTPException(403, problem)
    elif not hmac.compare_digest(_given_token(scope["method"], headers), token.encode()):
        scheme = "Basic" if scope["path"] == "/" else "Bearer"  # so that a browser asks for it
        problem = f"Send the server's {TOKEN} in the header 'Authorization: Bearer SECRET'."
        raise HTTPException(401, problem, {"WWW-Authenticate": f'{scheme} realm="streamshift"'})


def _given_token(method: str, headers: dict[bytes, bytes]) -> bytes:
    """A browser repeats a password by itself, so that is good only for reading."""
    scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"basic" and method != "POST":
        try:
            return base64.b64decode(secret).partition(b":")[2]
        except binascii.Error:
            return b""
    return secret.strip() if scheme.lower() == b"bearer" else b""
