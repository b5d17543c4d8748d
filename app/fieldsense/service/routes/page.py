"""The web page and its files."""

from pathlib import Path, PurePath

from fastapi import APIRouter, HTTPException, Response

from fieldsense.service.access import PAGE_FILES

router = APIRouter(include_in_schema=False)

# Not `mimetypes`: on Windows it asks the registry, and browsers refuse a module of the wrong type.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_FOLDER = Path(__file__).parents[1] / "page"
_FILES = {
    file.relative_to(_FOLDER).as_posix(): file for file in _FOLDER.rglob("*") if file.suffix in _MEDIA_TYPES
}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    # The user's own files are blobs, and a seabed scan's previews are data URLs.
    "img-src 'self' blob: data:",
    "media-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "no-referrer",
    # After an upgrade, old modules must not mix with new ones.
    "Cache-Control": "no-cache",
}


@router.api_route("/", methods=["GET", "HEAD"])
def page() -> Response:
    return page_file("index.html")


@router.get(PAGE_FILES + "{name:path}")
def page_file(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    return Response(
        _FILES[name].read_bytes(), headers=_HEADERS, media_type=_MEDIA_TYPES[PurePath(name).suffix]
    )
