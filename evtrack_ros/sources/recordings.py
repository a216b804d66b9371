"""The files that cameras' own software writes: Prophesee RAW and DAT, Event Stream, AEDAT 4."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from evtrack_ros.errors import EvtrackError
from evtrack_ros.sources.decoding import Decoder
from evtrack_ros.sources.reader import DamagedError, Reader, Run, library_errors

READ_BYTES = 1 << 18
MAX_HEADER_BYTES = 1 << 16

_HEADER_LINE = re.compile(rb"%[ \t]+([!-~]+)[ \t]*([^\x00-\x08\n-\x1f]*)\r?\n|%[ \t]*\r?\n")
_RAW_ENCODINGS = {
    **dict.fromkeys(("evt2", "2.0"), "evt2"),
    **dict.fromkeys(("evt21", "evt2.1", "2.1"), "evt21"),
    **dict.fromkeys(("evt3", "3.0"), "evt3"),
}
# Older RAW headers name the sensor, in the plugin's name, and not its size.
_SENSOR_SIZES = {
    "gen3": (640, 480),
    "gen4": (1280, 720),
    "imx636": (1280, 720),
    "genx320": (320, 320),
}
_DAT_CHANGE_TYPES = (0x00, 0x0C)  # the old "2d" events, and "CD"


class EncodedFile(Reader):
    """A header, then a stream that one of the C decoders reads."""

    def __init__(self, path: Path, encoding: str, at: int, size: tuple[int, int] | None) -> None:
        super().__init__()
        self.size = size
        self._path, self._encoding, self._at = path, encoding, at

    def runs(self) -> Iterator[Run]:
        decoder, length = Decoder(self._encoding), self._path.stat().st_size
        if self.size and self._encoding.startswith("es"):
            decoder.state.line = self.size[1] - 1
        with self._path.open("rb", buffering=0) as file:
            file.seek(self._at)
            while data := file.read(READ_BYTES):
                self.progress = min(1.0, file.tell() / length)
                yield from decoder.decode(data)
        if decoder.unread:
            raise DamagedError("it ends in the middle of an event")


def open_prophesee(path: Path, head: bytes) -> Reader:
    """Open a RAW or DAT file, given its first bytes."""
    fields, at = _header(head)
    name, *options = fields.get("format", fields.get("evt", "")).split(";")
    fields |= {key: value for key, _, value in (option.partition("=") for option in options)}
    size = _stated_size(fields)
    if name and not (path.suffix.lower() == ".dat" and head[at + 1 : at + 2] == b"\x08"):
        if name not in _RAW_ENCODINGS:
            raise EvtrackError(
                f"{path} has the unknown encoding {name!r}: "
                "record or convert it as EVT2, EVT2.1 or EVT3"
            )
        encoding = _RAW_ENCODINGS[name]
        if encoding == "evt21" and _has_swapped_halves(fields, head[at:]):
            encoding = "evt21_legacy"
        return EncodedFile(path, encoding, at, size)
    if head[at + 1 : at + 2] != b"\x08":
        raise EvtrackError(f"{path} names no encoding: its header needs a line such as '% evt 3.0'")
    if head[at] not in _DAT_CHANGE_TYPES:
        raise EvtrackError(f"{path} holds DAT records of type {head[at]}: give the _cd or _td file")
    return EncodedFile(
        path, "dat1" if fields.get("version") in ("0", "1") else "dat2", at + 2, size
    )


def _header(head: bytes) -> tuple[dict[str, str], int]:
    fields: dict[str, str] = {}
    at = 0
    while "end" not in fields and (line := _HEADER_LINE.match(head, at)):
        key, value = (part.decode("latin-1").strip().lower() for part in line.groups(b""))
        fields[key], at = value, line.end()
    return fields, at


def _stated_size(fields: dict[str, str]) -> tuple[int, int] | None:
    for text in (f"{fields.get('width')}x{fields.get('height')}", fields.get("geometry", "")):
        if found := re.fullmatch(r"([0-9]{1,12})x([0-9]{1,12})", text):
            return int(found[1]), int(found[2])
    plugin = fields.get("plugin_name", "")
    return next((size for name, size in _SENSOR_SIZES.items() if name in plugin), None)


def _has_swapped_halves(fields: dict[str, str], data: bytes) -> bool:
    """Tell EVT 2.1's two word orders apart. A time-high word is type 8 in one half, and zeros."""
    if "endianness" in fields:
        return fields["endianness"] == "legacy"
    words = list(struct.iter_unpack("<II", data[: len(data) // 8 * 8]))
    return sum((a >> 28 == 8 and not b) - (b >> 28 == 8 and not a) for a, b in words) > 0


def open_event_stream(path: Path, head: bytes) -> Reader:
    """Open an Event Stream file, given its first bytes."""
    layout = struct.Struct("<12xB2xBHH")
    version, kind, width, height = layout.unpack_from(head.ljust(layout.size, b"\0"))
    if version != 2 or kind not in (1, 2):
        raise EvtrackError(f"{path} is not an Event Stream of version 2 with DVS or ATIS events")
    return EncodedFile(path, "es_dvs" if kind == 1 else "es_atis", layout.size, (width, height))


class AedatFile(Reader):
    """The first event stream of an AEDAT 4 file."""

    def __init__(self, path: Path, head: bytes) -> None:
        super().__init__()
        if not head.startswith(b"#!AER-DAT4"):
            raise EvtrackError(f"{path} is an AEDAT file older than version 4: convert it with DV")
        aedat = import_module("faery.extension").aedat  # slow to import
        with library_errors():
            self._packets = aedat.Decoder(path)
            tracks = [track for track in self._packets.tracks() if track.data_type == "events"]
        if not tracks:
            raise EvtrackError(f"{path} holds no events")
        self._track, self.size = tracks[0].id, tracks[0].dimensions

    def runs(self) -> Iterator[Run]:
        decoder, gathered, count, total = Decoder("record"), [], 0, 0
        with suppress(DamagedError), library_errors():  # the index is the first thing to be cut off
            total = len(self._packets.file_data_definitions())
        try:
            with library_errors(), self._packets as packets:
                for number, (track, packet) in enumerate(packets, 1):
                    self.progress = min(1.0, number / total) if total else None
                    if track.id == self._track:
                        gathered.append(packet)
                        count += packet.nbytes
                    if count >= READ_BYTES:  # packets are small, and each run has a fixed cost
                        yield from decoder.decode(b"".join(gathered))
                        gathered, count = [], 0
        except DamagedError:
            yield from decoder.decode(b"".join(gathered))
            raise
        yield from decoder.decode(b"".join(gathered))
