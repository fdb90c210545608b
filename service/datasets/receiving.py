"""An upload, from the wire to a scratch file."""

import asyncio
from collections.abc import AsyncIterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from fastapi import Request
from pydantic import ByteSize

from service.bodies import limited_stream
from service.datasets.forms import FormFile
from workers.blobs import new_digest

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


@dataclass(frozen=True)
class Upload:
    scratch_file: Path
    digest: str
    name: str | None


async def receive(request: Request, path: Path, name: str | None, limit: ByteSize) -> Upload:
    """One block is digested and written while the next arrives."""
    chunks = limited_stream(request, limit, "Leave out the columns or rows that you do not need.")
    content_type, digest = request.headers.get("content-type", ""), new_digest()
    form = (
        FormFile(content_type) if content_type.lower().startswith("multipart/form-data") else None
    )

    def keep(pending: list[bytes]) -> None:
        block = b"".join(pending)
        for content in form.content_in(block) if form else [memoryview(block)]:
            digest.update(content)
            file.write(content)

    with path.open("wb") as file, ThreadPoolExecutor(1) as beside:
        keeping: list[Future[None]] = []
        async for block in _blocks(chunks):
            keeping.append(beside.submit(keep, block))
            if len(keeping) > 2:
                await asyncio.wrap_future(keeping.pop(0))
        for each in keeping:
            await asyncio.wrap_future(each)
    if form:
        form.check_whole()
        name = name or form.name
    return Upload(path, digest.hexdigest(), name)


async def _blocks(chunks: AsyncIterator[bytes]) -> AsyncIterator[list[bytes]]:
    """A trip to a thread costs more than a small write."""
    pending, size = [], 0
    async for chunk in chunks:
        pending.append(chunk)
        if (size := size + len(chunk)) >= _BLOCK:
            yield pending
            pending, size = [], 0
    yield pending
