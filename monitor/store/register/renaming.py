"""A change of name, as it applies to incidents and to the plain data in which they are kept."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

from monitor.alerts.incident import Incident


@dataclass(frozen=True)
class Renaming:
    old: str
    new: str
    # By former id, each incident under the new name.
    incidents: dict[str, Incident]

    @classmethod
    def of(cls, old: str, new: str, incidents: Iterable[Incident], taken: Collection[str]) -> Self:
        """`taken` are the ids of the new name's own incidents."""
        moved = {}
        for incident in incidents:
            one = replace(incident, asset=new)
            # The asset, the kind and the time make the id.
            while one.id in taken:
                one = replace(one, raised=one.raised + 1, cleared=one.cleared and one.cleared + 1)
            moved[incident.id] = one
        return cls(old, new, moved)

    def name(self, name: str) -> str:
        return self.new if name == self.old else name

    def id(self, key: str) -> str:
        return self.incidents[key].id if key in self.incidents else key

    def within(self, state: Any) -> Any:
        """A snapshot's state, with each incident in it renamed."""
        if isinstance(state, list):
            return [self.within(item) for item in state]
        if not isinstance(state, dict):
            return state
        if state.get("asset") == self.old and "raised" in state:
            stored = self.incidents.get(Incident.restore(state).id)
            return state | {"asset": self.new, "raised": stored.raised if stored else state["raised"]}
        return {key: self.within(value) for key, value in state.items()}
