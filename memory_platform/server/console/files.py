"""The console's own files. They hold no data, and so need no token."""

from hashlib import sha256
from pathlib import Path

from fastapi import APIRouter, Request, Response

_FOLDER = Path(__file__).parent / "static"
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HEADERS = {
    # With trusted types on and no policy allowed, the browser refuses to parse any string as markup.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cache-Control": "no-cache",
}

# A request's path is only ever looked up here, and never joined to a folder.
FILES = {"/": _FOLDER / "index.html"} | {
    f"/console/{path.relative_to(_FOLDER).as_posix()}": path
    for path in _FOLDER.rglob("*")
    if path.suffix in _MEDIA_TYPES and path.suffix != ".html"
}

router = APIRouter(include_in_schema=False)


def lost_page() -> Response:
    return Response((_FOLDER / "lost.html").read_bytes(), 404, _HEADERS, "text/html")


@router.api_route("/", methods=["GET", "HEAD"])
@router.api_route("/console/{name:path}", methods=["GET", "HEAD"])
async def show_console(request: Request) -> Response:
    if (path := FILES.get(request.scope["path"])) is None:
        return Response(status_code=404)
    content = path.read_bytes()
    headers = _HEADERS | {"ETag": f'"{sha256(content).hexdigest()[:24]}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[path.suffix])
