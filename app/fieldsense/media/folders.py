"""The files in a user's folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "system volume information"}
_AUDIO_SUFFIXES = {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aiff", ".aifc", ".flac", ".mp3"),
    *(".ogg", ".oga", ".opus", ".m4a", ".mp4", ".mov", ".3gp", ".aac", ".webm", ".weba", ".mka"),
    *(".caf", ".wv", ".wma", ".amr"),
}


def files_under(folder: Path, on_error: Callable[[OSError], object] | None = None) -> Iterator[Path]:
    """Sorted, at any depth and through links, without hidden files and what operating systems leave."""
    for parent, subfolders, names in os.walk(folder, onerror=on_error, followlinks=True):
        here = Path(parent)
        subfolders[:] = sorted(name for name in subfolders if _is_wanted(name) and not _loops(here / name))
        yield from (here / name for name in sorted(names) if _is_wanted(name))


def is_recording(path: Path) -> bool:
    """Going by its name."""
    return path.suffix.lower() in _AUDIO_SUFFIXES


def _is_wanted(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in _CLUTTER


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and any(folder.samefile(parent) for parent in folder.absolute().parents)
