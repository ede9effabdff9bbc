"""The rows that each table, file or web address of tickets held when it was last read, as digests."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from hashlib import sha256

from sqlalchemy import Connection

from monitor.ingest.tickets.intake import DIGEST_BYTES
from monitor.store import memos


def _memo(source: str, listing: str) -> str:
    # A path may be too long for a key, or no valid text.
    return f"listing:{source}:{sha256(ascii(listing).encode()).hexdigest()[:32]}"


def seen(connection: Connection, source: str, listing: str) -> list[bytes]:
    packed = b64decode(memos.recall(connection, _memo(source, listing)) or "")
    return [packed[at : at + DIGEST_BYTES] for at in range(0, len(packed), DIGEST_BYTES)]


def note_seen(connection: Connection, source: str, listing: str, digests: Sequence[bytes]) -> None:
    memos.remember(connection, _memo(source, listing), b64encode(b"".join(digests)).decode())
