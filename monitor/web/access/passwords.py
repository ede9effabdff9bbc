"""Check a name and password, without holding up the console or telling which names exist."""

import asyncio
import hmac
import secrets
from collections.abc import Mapping
from weakref import WeakValueDictionary

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from monitor.config.console import User
from monitor.operations.operator import LONGEST_NAME
from monitor.web.access.guesses import Guesses, address_of


class Passwords:
    def __init__(self, users: Mapping[str, User]) -> None:
        self._key, self._guesses = secrets.token_bytes(32), Guesses(users)
        self._hashes = {name: user.credential for name, user in users.items() if user.password_hash}
        # Those known to be right. HTTP Basic brings one with each request, and a hash takes 0.1 s.
        self._right = {name: self._digest(user.credential) for name, user in users.items() if user.password}
        self._queues: WeakValueDictionary[tuple[str, ...], asyncio.Lock] = WeakValueDictionary()

    async def check(self, host: str, name: str, password: str) -> bool:
        address, name = address_of(host), name[: LONGEST_NAME + 1]
        # In turn, or guesses sent together would all be tried before the first is counted.
        async with self._queue(address, name):
            if self._guesses.is_barred(address, name):
                message = "Too many wrong passwords for this name. Try again in a minute."
                raise HTTPException(429, message, {"Retry-After": "60"})
            digest = self._digest(password)
            if hmac.compare_digest(digest, self._right.get(name, self._key)):
                return True
            # One hash at a time, as each takes 64 MB, and no address waits behind more than one of another's.
            async with self._queue(address), self._queue():
                is_right = await run_in_threadpool(self._fits_hash, name, password)
            if is_right:
                self._right[name] = digest
            else:
                self._guesses.count(address, name)
            return is_right

    def _fits_hash(self, name: str, password: str) -> bool:
        """A name without a hash is tried against another's, so that every refusal takes as long."""
        if not (stored := self._hashes.get(name) or next(iter(self._hashes.values()), None)):
            return False
        try:
            return PasswordHasher().verify(stored, password) and name in self._hashes
        except VerificationError:
            return False

    def _digest(self, password: str) -> bytes:
        return hmac.digest(self._key, password.encode(), "sha256")

    def _queue(self, *of: str) -> asyncio.Lock:
        return self._queues.setdefault(of, asyncio.Lock())
