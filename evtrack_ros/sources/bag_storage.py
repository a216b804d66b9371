"""The files that bags are stored in: MCAP, SQLite and ROS 1.

They are read front to back and not through their indexes, which stand at the end: a recording
that was cut short then still gives every message before the cut.
"""

from __future__ import annotations

import bz2
import io
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Protocol

from evtrack_ros.errors import require
from evtrack_ros.sources.reader import DamagedError, library_errors

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
MAX_RECORD_BYTES = 1 << 30  # a longer one is damage, and must not be allocated


class Stored(NamedTuple):
    """One serialised message."""

    logged_ns: int
    data: bytes
    share: float  # of the file, that has been read


class Storage(Protocol):
    """One file of a bag."""

    def topics(self) -> dict[str, str]:
        """Return the type of each topic."""

    def messages(self, topic: str) -> Iterator[Stored]:
        """Yield a topic's messages in the order in which they were written."""


def decompressor(name: str) -> Any:
    """Return an object whose `decompress` gives all that it can of data that may be cut short."""
    if name == "zstd":
        return require("zstandard", "bags").ZstdDecompressor().decompressobj()
    if name == "lz4":
        return require("lz4.frame", "bags").LZ4FrameDecompressor()
    if name == "bz2":
        return bz2.BZ2Decompressor()
    raise DamagedError(f"unknown compression {name[:20]!r}")


class McapStorage:
    """An MCAP file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stream = require("mcap.stream_reader", "bags")
        self._records = require("mcap.records", "bags")

    def topics(self) -> dict[str, str]:
        seeking = require("mcap.reader", "bags").SeekingReader
        with self._path.open("rb") as file, suppress(DamagedError), library_errors():
            summary = seeking(file, record_size_limit=MAX_RECORD_BYTES).get_summary()
            if summary and summary.statistics and summary.channels:
                used = summary.statistics.channel_message_counts
                channels = [it for it in summary.channels.values() if used.get(it.id)]
                return {it.topic: summary.schemas[it.schema_id].name for it in channels}
        topics = {}
        with suppress(DamagedError):  # reported when the messages are read
            for topic, kind, _ in self._messages():
                topics[topic] = kind
        return topics

    def messages(self, topic: str) -> Iterator[Stored]:
        return (stored for name, _, stored in self._messages() if name == topic)

    def _messages(self) -> Iterator[tuple[str, str, Stored]]:
        schemas: dict[int, str] = {}
        channels: dict[int, tuple[str, str]] = {}
        length = self._path.stat().st_size
        with self._path.open("rb") as file, library_errors():
            reader = self._stream.StreamReader(
                file, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES
            )
            for outer in reader.records:
                share = file.tell() / length
                for record in self._opened(outer, is_cut=share == 1):
                    if isinstance(record, self._records.Message):
                        stored = Stored(record.log_time, record.data, share)
                        yield *channels[record.channel_id], stored
                    elif isinstance(record, self._records.Channel):
                        channels[record.id] = record.topic, schemas.get(record.schema_id, "")
                    elif isinstance(record, self._records.Schema):
                        schemas[record.id] = record.name

    def _opened(self, record: Any, is_cut: bool) -> Any:
        if not isinstance(record, self._records.Chunk):
            return [record]
        if not is_cut:
            return self._stream.breakup_chunk(record, validate_crc=True)
        data = record.data
        if record.compression:
            data = decompressor(record.compression).decompress(data)
        return self._stream.StreamReader(io.BytesIO(data), skip_magic=True).records


class SqliteStorage:
    """A rosbag2 SQLite file."""

    def __init__(self, path: Path) -> None:
        # A recorder that was killed leaves its last messages in a log beside the file.
        has_log = path.with_name(f"{path.name}-wal").exists()
        self._uri = f"{path.resolve().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"

    def topics(self) -> dict[str, str]:
        with self._connected() as database:
            rows = database.execute("SELECT name, type FROM topics")
            return {str(name): str(kind) for name, kind in rows}

    def messages(self, topic: str) -> Iterator[Stored]:
        with self._connected() as database:
            total = 0
            with suppress(sqlite3.DatabaseError):
                (total,) = database.execute("SELECT max(id) FROM messages").fetchone()
            query = """SELECT id, timestamp, CAST(data AS BLOB) FROM messages
                WHERE topic_id IN (SELECT id FROM topics WHERE name = ?) ORDER BY id"""
            for number, logged_ns, data in database.execute(query, (topic,)):
                yield Stored(logged_ns, data or b"", number / total if total else 0)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        with (
            library_errors(),
            closing(sqlite3.connect(self._uri, uri=True, check_same_thread=False)) as database,
        ):
            database.execute("PRAGMA writable_schema = ON")  # accepts a file that is cut short
            yield database


class Ros1Storage:
    """A ROS 1 bag of version 2.0."""

    MAGIC = b"#ROSBAG V2.0\n"

    def __init__(self, path: Path) -> None:
        self._path = path
        self._format = require("rosbags.rosbag1.reader", "bags")

    def topics(self) -> dict[str, str]:
        topics = {}
        with self._path.open("rb") as file, suppress(DamagedError), library_errors():
            file.seek(len(self.MAGIC))
            index_at = self._format.Header.read(file).get_uint64("index_pos")
            is_indexed = 0 < index_at < self._path.stat().st_size - 1
            file.seek(index_at if is_indexed else len(self.MAGIC))
            for kind, header, data in self._records(file):
                if kind == self._format.RecordType.CONNECTION:
                    details = self._format.Header.read(
                        io.BytesIO(struct.pack("<I", len(data)) + data)
                    )
                    topics[header.get_string("topic")] = details.get_string("type")
        return topics

    def messages(self, topic: str) -> Iterator[Stored]:
        kinds, connections, length = self._format.RecordType, set(), self._path.stat().st_size
        with self._path.open("rb") as file, library_errors():
            file.seek(len(self.MAGIC))
            kind = None
            for kind, header, data in self._records(file):
                if kind == kinds.MSGDATA and header["conn"] in connections:
                    yield Stored(header.get_time("time"), data, file.tell() / length)
                elif kind == kinds.CONNECTION and header.get_string("topic") == topic:
                    connections.add(header["conn"])
            if kind != kinds.CHUNK_INFO:
                raise DamagedError("it ends before its index")

    def _records(self, file: io.BufferedReader[Any]) -> Iterator[tuple[int, Any, bytes]]:
        while file.peek(1):
            header = self._format.Header.read(file)
            kind, length = header.get_uint8("op"), self._format.read_uint32(file)
            data = file.read(min(length, MAX_RECORD_BYTES))
            is_whole = len(data) == length
            if kind == self._format.RecordType.CHUNK:
                if (compression := header.get_string("compression")) != "none":
                    data = decompressor(compression).decompress(data)
                yield from self._records(io.BufferedReader(io.BytesIO(data)))
            elif is_whole:
                yield kind, header, data
            if not is_whole:
                raise DamagedError("it ends in the middle of a message")


class CompressedStorage:
    """A file that rosbag2 compressed as a whole. It is unpacked to a temporary one while in use."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def topics(self) -> dict[str, str]:
        with self._unpacked() as storage:
            return storage.topics()

    def messages(self, topic: str) -> Iterator[Stored]:
        with self._unpacked() as storage:
            yield from storage.messages(topic)

    @contextmanager
    def _unpacked(self) -> Iterator[Storage]:
        zstandard = require("zstandard", "bags")
        with TemporaryDirectory(prefix="evtrack-") as folder:
            path = Path(folder, self._path.stem)
            with self._path.open("rb") as packed, path.open("wb") as plain:
                try:
                    zstandard.ZstdDecompressor().copy_stream(packed, plain)
                except zstandard.ZstdError as error:
                    raise DamagedError(str(error)) from error
            yield open_storage(path)


STORAGES: dict[bytes, Callable[[Path], Storage]] = {
    b"\x89MCAP": McapStorage,
    b"SQLite format 3": SqliteStorage,
    Ros1Storage.MAGIC: Ros1Storage,
    ZSTD_MAGIC: CompressedStorage,
}


def open_storage(path: Path) -> Storage:
    """Open a bag's file by what it holds."""
    if not path.is_file():
        raise DamagedError(f"{path.name} is missing")
    with path.open("rb") as file:
        head = file.read(16)
    for magic, storage in STORAGES.items():
        if head.startswith(magic):
            return storage(path)
    raise DamagedError(f"{path.name} is not an MCAP or SQLite file")
