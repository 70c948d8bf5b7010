"""Local copies of files given by URL."""

import re
import urllib.error
import urllib.parse
import urllib.request
from http.client import HTTPException, IncompleteRead
from pathlib import Path

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import cache_size, checksums, limits
from knowgraft._support.files.atomic import new_file
from knowgraft._support.files.cache import cache_folder, digest
from knowgraft._support.files.locks import write_lock
from knowgraft._support.report import log

_PASSING_STATUSES = (408, 425, 429)
_WEB_PAGE = re.compile(
    rb"(?is)(?:\xef\xbb\xbf)?(?:\s|<\?xml[^>]*>|<!--.*?-->)*+"
    rb"<(?:!doctype\s+html|(?:html|head|body|script|meta)[\s>])"
)


def local_path(location: str | Path) -> Path:
    """Return a path as it is, or the path of an up-to-date copy of a URL.

    On a fault that may pass, such as no network or a busy server, an earlier copy is used, with a
    warning. If the server refuses the request or has no such file, the copy is not used.
    """
    url = str(location)
    if not re.match(r"(?i)https?://", url):
        return Path(location).expanduser()
    name = re.sub(r"[^\w.-]", "_", url.partition("?")[0].rpartition("/")[2]).strip(".")
    path = cache_folder("downloads") / digest(url) / (name[-100:] or "download")
    cache_size.use(path.parent)
    with write_lock(path.parent):
        has_copy = path.exists() and checksums.is_intact(path.parent)
        try:
            _fetch(url, path, has_copy)
        except (OSError, HTTPException, ValueError) as error:
            if not (has_copy and _may_pass(error)):
                raise KnowgraftError(f"{url}: could not be downloaded ({error}).") from None
            log.warning(f"{url} could not be downloaded ({error}); using the cached copy.")
    return path


def _may_pass(error: Exception) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        return error.code >= 500 or error.code in _PASSING_STATUSES
    return True


def _fetch(url: str, path: Path, has_copy: bool) -> None:
    """Download the URL to `path`, unless its ETag shows that the copy there is current."""
    tag_file = path.with_name(".etag")
    request = urllib.request.Request(url, headers={"User-Agent": "knowgraft"})
    if has_copy and tag_file.exists() and (tag := tag_file.read_text("utf-8")):
        request.add_header("If-None-Match", tag)
    try:
        response = urllib.request.urlopen(request, timeout=30)
    except urllib.error.HTTPError as error:
        if error.code == 304 and has_copy:
            return
        raise
    with response, new_file(path, force=True) as draft, draft.open("wb") as stream:
        try:
            while chunk := response.read(1 << 20):
                if not stream.tell() and _WEB_PAGE.match(chunk):
                    raise HTTPException(
                        "the server sent a web page, such as a login form, and no data"
                    )
                stream.write(chunk)
                limits.FILE_BYTES.check(stream.tell(), url)
        except (TimeoutError, ConnectionError) as error:  # the server's fault, not the disk's
            raise HTTPException(str(error)) from error
        if response.length:
            raise IncompleteRead(b"", response.length)
        if not stream.tell():
            raise HTTPException("the server sent nothing")
    tag_file.write_text(response.headers.get("ETag", ""), "utf-8")
    checksums.record_every_file(path.parent)
    cache_size.trim()
