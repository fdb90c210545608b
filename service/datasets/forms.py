"""The file in a multipart form, as it arrives. Starlette would first copy it to another file."""

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from service.errors import ApiError

_MOST_FIELDS = 1000


class FormFile:
    def __init__(self, content_type: str) -> None:
        self.name: str | None = None
        self._headers, self._content = bytearray(), list[memoryview]()
        self._fields = self._files = 0
        self._is_wanted = self._is_whole = False
        try:
            self._parser = MultipartParser(
                parse_options_header(content_type)[1][b"boundary"],
                {
                    "on_header_begin": lambda: self._headers.extend(b"\n"),
                    "on_header_field": self._on_header,
                    "on_header_value": self._on_header,
                    "on_headers_finished": self._on_field,
                    "on_part_data": self._on_content,
                    "on_end": self._on_end,
                },
            )
        except (KeyError, FormParserError):
            raise _no_file() from None

    def content_in(self, block: bytes) -> list[memoryview]:
        """What this next block of the form holds of the file."""
        self._content = []
        try:
            self._parser.write(block)
        except FormParserError:
            raise _no_file() from None
        return self._content

    def check_whole(self) -> None:
        if not (self._files and self._is_whole):
            raise _no_file()

    def _on_header(self, block: bytes, start: int, end: int) -> None:
        self._headers += block[start:end]

    def _on_field(self) -> None:
        lines = bytes(self._headers).split(b"\n")
        self._headers.clear()
        header = next((line for line in lines if line[:19].lower() == b"content-disposition"), b"")
        options = parse_options_header(header)[1]
        self._is_wanted = options.get(b"name") == b"file"
        self._fields += 1
        self._files += self._is_wanted
        is_other_file = b"filename" in options and not self._is_wanted
        if is_other_file or self._files > 1 or self._fields > _MOST_FIELDS:
            raise _no_file()
        if self._is_wanted:
            self.name = options.get(b"filename", b"").decode(errors="replace") or None

    def _on_content(self, block: bytes, start: int, end: int) -> None:
        if self._is_wanted:
            self._content.append(memoryview(block)[start:end])

    def _on_end(self) -> None:
        self._is_whole = True


def _no_file() -> ApiError:
    detail = "Send a whole form with one file, in the field 'file', or the file itself as the body."
    return ApiError(422, "no_file", detail)
