"""Time zones, by their names in the IANA database, which Python, Spark and SQL engines share."""

from zoneinfo import ZoneInfo

from sparkrules.core.errors import InputError

DEFAULT_ZONE = "UTC"


def checked_zone(name: str) -> str:
    try:
        return name if name == DEFAULT_ZONE else ZoneInfo(name).key
    except (KeyError, ValueError, TypeError, OSError):
        raise InputError(f"{name!r} is not a time zone such as 'Europe/Paris' or 'UTC'.") from None
