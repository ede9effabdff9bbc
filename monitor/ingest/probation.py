"""A new name may be a slip of the pen or a wrong column, so nobody is paged about it until it has a pace."""

from monitor.config.site import Site

# It ends at this reading: the first that has a spacing before it to be held against.
PROBATION = 3


def listed_assets(site: Site) -> frozenset[str]:
    """The names that the config vouches for. They are never on probation."""
    return frozenset(site.assets).union(*site.groups.values())
