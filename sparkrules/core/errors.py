"""The errors that users meet, and which of them a retry may mend."""

import errno
import re
from collections.abc import Iterable
from difflib import get_close_matches

TABLE_CHANGED = (
    "The table changed between passes. Train on a snapshot, or write the DataFrame out first "
    "if it is random or reads a table that is being written."
)


class InputError(ValueError):
    """The data, an option or a model is not usable. The message names the cause in one line."""


class StorageError(OSError):
    """The storage failed or could not be reached. A retry may help."""


LASTING_STORAGE_FAULT = re.compile(
    r"Permission denied|AccessDeniedException|AccessControlException|No FileSystem for scheme"
    r"|ClassNotFoundException|URISyntaxException|Wrong FS|ParentNotDirectoryException|Mkdirs failed"
)
"""What Hadoop says of a path that is wrong or forbidden."""
_LASTING_CODES = (
    *(errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOENT, errno.EEXIST),
    *(errno.ENOTDIR, errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG),
)


def storage_failure(message: str, cause: BaseException) -> InputError | StorageError:
    """Bad input where the path is wrong or forbidden. Anything else may pass."""
    is_lasting = getattr(cause, "errno", None) in _LASTING_CODES or LASTING_STORAGE_FAULT.search(str(cause))
    return InputError(message) if is_lasting else StorageError(message)


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence naming the nearest known name, to end a message with. Empty if none is near."""
    by_folded = {str(candidate).casefold(): candidate for candidate in known}
    folded = str(name).casefold()
    # Swapped letters are the commonest slip, and difflib does not favour them.
    nearest = sorted(
        get_close_matches(folded, by_folded, n=5), key=lambda near: sorted(near) != sorted(folded)
    )
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
