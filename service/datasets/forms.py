"""The file in a multipart form, as it arrives. Starlette would first copy it to another file."""

from functools import partial

from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from engine.core.errors import InputError
from service.errors import ApiError
from service.reading.options import ReadOptions

LONGEST_NAME = 200
_MOST_FIELDS = 1000


class FormFile:
    def __init__(self, content_type: str) -> None:
        self.name: str | None = None
        self._headers, self._content = list[list[bytes]](), list[memoryview]()
        self._fields = self._files = 0
        self._is_wanted = self._is_whole = False
        try:
            self._parser = MultipartParser(
                parse_options_header(content_type)[1][b"boundary"],
                {
                    "on_header_begin": lambda: self._headers.append([b"", b""]),
                    "on_header_field": partial(self._on_header, 0),
                    "on_header_value": partial(self._on_header, 1),
                    "on_headers_finished": self._on_field,
                    "on_part_data": self._on_content,
                    "on_end": self._on_end,
                },
            )
        except KeyError, FormParserError:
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

    def _on_header(self, side: int, block: bytes, start: int, end: int) -> None:
        self._headers[-1][side] += block[start:end]

    def _on_field(self) -> None:
        headers = {name.lower(): value for name, value in self._headers}
        self._headers.clear()
        options = parse_options_header(headers.get(b"content-disposition"))[1]
        if (name := options.get(b"name", b"").decode(errors="replace")) in ReadOptions.model_fields:
            detail = f"'{name}' belongs in the query, as in ?{name}=..., and not in the form."
            raise InputError("unknown_parameter", detail, parameter=f"/query/{name}")
        self._is_wanted = name == "file"
        self._fields += 1
        self._files += self._is_wanted
        is_other_file = b"filename" in options and not self._is_wanted
        if is_other_file or self._files > 1 or self._fields > _MOST_FIELDS:
            raise _no_file()
        if self._is_wanted:
            given = options.get(b"filename", b"").decode(errors="replace")
            self.name = "".join(filter(str.isprintable, given))[:LONGEST_NAME] or None

    def _on_content(self, block: bytes, start: int, end: int) -> None:
        if self._is_wanted:
            self._content.append(memoryview(block)[start:end])

    def _on_end(self) -> None:
        self._is_whole = True


def _no_file() -> ApiError:
    detail = "Send a whole form with one file, in the field 'file', or the file itself as the body."
    return ApiError(422, "no_file", detail)
