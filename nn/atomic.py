"""Writing a file so that it is either all there or untouched."""

from __future__ import annotations

import errno
import os
import secrets
import shutil
from pathlib import Path


def atomic_write(path: str | os.PathLike[str], data: bytes) -> None:
    """Write `data` to `path`. If that fails, a file that was already there stays as it was.

    >>> atomic_write("note.txt", b"hello")
    """
    given = Path(path).expanduser()
    if given.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder; add a file name")
    if given.exists() and not given.is_file():  # a pipe or a device must not be replaced
        given.write_bytes(data)
        return
    target = Path(os.path.realpath(given))  # through a link, so that the link stays one
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"cannot write {path}: there is no folder {target.parent}; create it first"
        )
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "the file is read-only")
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:  # name the user's file, not the draft
        raise type(error)(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if draft.exists():
            draft.unlink()
