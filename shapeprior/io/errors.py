"""Turn whatever goes wrong with a file into one error that names it."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path

_PACKAGES = {"nibabel": "nibabel", "nrrd": "pynrrd", "pycocotools": "pycocotools"}  # by module
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_LONGEST_DETAIL = 200  # characters: a decoder may quote the whole file


class Refusal(ValueError):
    """What is wrong with a file and the cure, from code that does not know the file's name."""


class FileError(ValueError):
    """A file that cannot be read or written. Its arguments are the path and the reason."""

    def __str__(self) -> str:
        return "{}: {}".format(*self.args)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Raise a `FileError` for any failure but the file system's own."""
    try:
        yield
    except FileError:
        raise
    except Exception as error:  # on damaged input, decoders raise every type there is
        if isinstance(error, OSError) and (error.filename or error.errno in _NO_ROOM):
            raise
        raise FileError(path, _reason(error)) from error


def _reason(error: Exception) -> str:
    match error:
        case Refusal():
            return str(error)
        case ImportError(name=str(name)) if name in _PACKAGES:
            return f"needs {name}; pip install {_PACKAGES[name]}"
        case UnicodeDecodeError(encoding="utf-8"):
            return 'is not in UTF-8; save it as that, which a spreadsheet calls "CSV UTF-8"'
        case JSONDecodeError():
            return f"is not valid JSON ({error}); correct it, or export it again"
        case KeyError():
            return f"lacks the field {error}; export it again"
        case MemoryError():
            return "does not fit in memory; crop or shrink it"
    detail = f"{type(error).__name__}: {error}"[:_LONGEST_DETAIL]
    return f"is damaged, or not what its extension says ({detail}); export it again"
