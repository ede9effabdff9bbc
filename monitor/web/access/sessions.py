"""People's sessions. They are in the store, so they outlive a restart, and hold or end on every worker."""

import hmac
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from monitor.clock import HOUR
from monitor.config.console import User
from monitor.operations.tokens import digest_of
from monitor.store.access import sessions
from monitor.store.access.sessions import Session
from monitor.store.database import StoreError, now
from monitor.store.store import Store
from monitor.web.access.last_known import LastKnown

# It is renewed while in use, so a wall display stays logged in.
SESSION = 12 * HOUR


class Sessions:
    def __init__(self, users: Mapping[str, User], store: Store) -> None:
        self._users, self._store = users, store
        self._known = LastKnown(store, sessions.find)
        # What the store could not take yet. A full disk must not keep out those who come to see to it.
        self._unsaved: dict[str, Session] = {}
        with store.transaction() as connection:
            sessions.prune(connection, now(), users)
            for session in sessions.listed(connection):
                self._known.note(session.digest, session)

    def begin(self, name: str) -> str:
        """Gives the secret for the cookie."""
        secret = secrets.token_urlsafe(32)
        self._save(Session(digest_of(secret), name, self._seal(secret, name), now() + SESSION))
        return secret

    def whose(self, secret: str, *, from_memory: bool) -> str | None:
        if not (session := self._live(secret, from_memory)):
            return None
        if session.who not in self._users or session.seal != self._seal(secret, session.who):
            self._save(replace(session, ended=True))
            return None
        if session.expires - now() < SESSION // 2:
            self._save(replace(session, expires=now() + SESSION))
        return session.who

    def end(self, secret: str) -> None:
        if session := self._live(secret, from_memory=True):
            self._save(replace(session, ended=True))

    def _seal(self, secret: str, name: str) -> str:
        """Keyed by the cookie, so that the store holds nothing to try passwords against."""
        return hmac.new(secret.encode(), self._users[name].credential.encode(), "sha256").hexdigest()

    def _live(self, secret: str, from_memory: bool) -> Session | None:
        digest = digest_of(secret)
        self._catch_up()
        unsaved = self._unsaved.get(digest)
        stored = self._known.look_up(digest, from_memory=from_memory)
        if unsaved and not (stored and stored.ended):
            self._known.note(digest, stored := unsaved)
        return stored if stored and not stored.ended and stored.expires > now() else None

    def _save(self, session: Session) -> None:
        self._known.note(session.digest, session)
        try:
            self._write(session)
        except StoreError:
            self._unsaved[session.digest] = session

    def _catch_up(self) -> None:
        with suppress(StoreError):
            for digest, session in self._unsaved.copy().items():
                self._write(session)
                if self._unsaved.get(digest) is session:
                    self._unsaved.pop(digest, None)

    def _write(self, session: Session) -> None:
        with self._store.transaction() as connection:
            sessions.save(connection, session)
            sessions.prune(connection, now())
