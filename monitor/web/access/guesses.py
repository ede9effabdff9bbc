"""Slow down the guessing of passwords. Only a name at an address is ever barred, never either alone."""

from collections import deque
from collections.abc import Collection
from ipaddress import IPv6Address, IPv6Network, ip_address
from itertools import chain
from typing import NamedTuple

from monitor.clock import MINUTE
from monitor.store.database import now

GUESSES_PER_MINUTE = 10
# So many wrong passwords a minute, from one address or for one name, are no slips. A name at an address
# is then barred at its first.
ATTACK = 30
MOST_KEPT = 10_000


class _Guess(NamedTuple):
    time: int
    address: str
    name: str


class Guesses:
    def __init__(self, users: Collection[str]) -> None:
        self._users = users
        # Apart, so that made-up names cannot push out the guesses at real ones.
        self._at_users: deque[_Guess] = deque(maxlen=MOST_KEPT)
        self._at_others: deque[_Guess] = deque(maxlen=MOST_KEPT)

    def is_barred(self, address: str, name: str) -> bool:
        since = now() - MINUTE
        for guesses in (self._at_users, self._at_others):
            while guesses and guesses[0].time <= since:
                guesses.popleft()
        from_there = at_name = both = 0
        for guess in chain(self._at_users, self._at_others):
            from_there += guess.address == address
            at_name += guess.name == name
            both += guess.address == address and guess.name == name
        return both >= (1 if max(from_there, at_name) >= ATTACK else GUESSES_PER_MINUTE)

    def count(self, address: str, name: str) -> None:
        (self._at_users if name in self._users else self._at_others).append(_Guess(now(), address, name))


def address_of(host: str) -> str:
    """Whoever has one IPv6 address has its whole /64."""
    try:
        address = ip_address(host)
    except ValueError:
        return ""
    if isinstance(address, IPv6Address):
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return host
