"""A column that only numbers the rows is neither an item nor an indicator."""

from collections.abc import Sequence

from engine.clustering.inputs import column_notices, informative
from engine.core.profile import Profile
from engine.core.report import Notice


def without_identifier(names: Sequence[str], profile: Profile) -> list[str]:
    """Several columns that look like one are more likely ranks, and stay. So do constants."""
    useful = set(informative(names, profile))
    found = [name for name in names if name not in useful and profile.column(name).distinct > 1]
    return [name for name in names if [name] != found]


def identifier_notices(used: Sequence[str], profile: Profile, read: Sequence[str]) -> list[Notice]:
    notices = column_notices(used, [], profile, read)
    return [notice for notice in notices if notice.code == "identifier_column"]
