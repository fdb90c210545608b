"""Who is asking, and whether they may."""

import hmac
import time
from typing import Annotated
from urllib.parse import parse_qsl, urlencode, urlsplit

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from service.context import Context
from service.errors import ApiError
from service.settings import Settings, is_loopback

LOCAL_OWNER = "local"
_bearer = HTTPBearer(auto_error=False, description="Needed when the service has API keys.")
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


def refuse_other_sites(request: Request, settings: Settings) -> None:
    """With no keys, only this stands between the data and any page that the user opens."""
    if settings.api_keys:
        return
    host = request.headers.get("host", "").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not is_loopback(name):
        detail = "Without API keys the service answers only to localhost. Set PARTITA_API_KEYS."
        raise ApiError(403, "forbidden_host", detail)
    if request.headers.get("origin") not in (None, f"http://{host}", *settings.cors_origins):
        detail = "Pages from this origin may not use the service. List it in PARTITA_CORS_ORIGINS."
        raise ApiError(403, "forbidden_origin", detail)


async def _owner(request: Request, service: Context, credentials: Credentials) -> str:
    keys = service.settings.api_keys
    if not keys:
        return LOCAL_OWNER
    detail = "Send a valid API key as 'Authorization: Bearer KEY'."
    if credentials:
        for key, owner in keys.items():
            if hmac.compare_digest(credentials.credentials.encode(), key.encode()):
                return owner
    elif request.method == "GET" and (token := request.query_params.get("token")):
        expires = token.partition(".")[0]
        path, query = request.scope["path"], request.url.query
        for key, owner in keys.items():
            genuine = hmac.compare_digest(
                token.encode(), _token(key, path, query, expires).encode()
            )
            if genuine and int(expires) > time.time():
                return owner
        detail = "This link has expired or was changed. Ask /v1/links for a new one."
    raise ApiError(401, "unauthorized", detail, headers={"WWW-Authenticate": "Bearer"})


require_owner = Depends(_owner)
Owner = Annotated[str, require_owner]


def signed(url: str, key: str, expires: int) -> str:
    """Signed with the caller's own key, so that withdrawing a key withdraws its links."""
    parts = urlsplit(url)
    token = _token(key, parts.path, parts.query, str(expires))
    return f"{parts.path}?{urlencode([*_parameters(parts.query), ('token', token)])}"


def _parameters(query: str) -> list[tuple[str, str]]:
    return [pair for pair in parse_qsl(query, keep_blank_values=True) if pair[0] != "token"]


def _token(key: str, path: str, query: str, expires: str) -> str:
    message = urlencode([("path", path), ("expires", expires), *_parameters(query)])
    return f"{expires}.{hmac.digest(key.encode(), message.encode(), 'sha256').hex()}"
