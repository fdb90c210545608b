"""An upload, from the wire to a scratch file."""

import shutil
from collections.abc import AsyncGenerator
from pathlib import Path

from anyio import to_thread
from fastapi import Request
from pydantic import ByteSize
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from service.bodies import limited_stream
from service.errors import ApiError

_BLOCK = 2**20
_FILE = {"type": "string", "format": "binary"}
UPLOAD_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
            },
            "application/octet-stream": {"schema": _FILE},
        },
    }
}


async def receive(request: Request, path: Path, limit: ByteSize) -> str | None:
    """Write the upload to `path`, and return its file name if it came with one."""
    chunks = limited_stream(request, limit, "Leave out the columns or rows that you do not need.")
    with path.open("wb") as file:
        if not request.headers.get("content-type", "").startswith("multipart/form-data"):
            pending = bytearray()
            async for chunk in chunks:
                pending += chunk
                if len(pending) >= _BLOCK:  # a trip to a thread costs more than a small write
                    await to_thread.run_sync(file.write, pending)
                    pending.clear()
            await to_thread.run_sync(file.write, pending)
            return None
        upload = await _file_field(request, chunks)
        with upload.file:
            await to_thread.run_sync(shutil.copyfileobj, upload.file, file, _BLOCK)
        return upload.filename


async def _file_field(request: Request, chunks: AsyncGenerator[bytes, None]) -> UploadFile:
    try:
        form = await MultiPartParser(request.headers, chunks, max_files=1).parse()
    except (MultiPartException, ValueError):
        form = None
    if form and isinstance(upload := form.get("file"), UploadFile):
        return upload
    detail = "Send one file in the multipart field 'file', or the file itself as the body."
    raise ApiError(422, "no_file", detail)
