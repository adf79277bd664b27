"""What the scan of one folder found, and the stamps that tell whether that still holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from livecxx.resolver.archive import Archive
from livecxx.resolver.files import Stamp
from livecxx.resolver.paths import PathKind
from livecxx.resolver.script import LinkerScript
from livecxx.resolver.shared import SharedObject

Contents = SharedObject | Archive | LinkerScript
Summaries = Mapping[Stamp, Contents | None]  # None for a file that is no library


class FolderEntry(NamedTuple):
    """A library as one folder shows it."""

    path: str
    stamp: Stamp
    contents: SharedObject | Archive
    kind: PathKind
    names: tuple[str, ...]


@dataclass(frozen=True)
class Listing:
    """The default is that of a folder which was never scanned."""

    entries: Sequence[FolderEntry] = ()
    summaries: Summaries = field(default_factory=dict)
    folder_stamp: Stamp | None = None  # None while a second change could leave the same stamp
    file_stamps: Mapping[str, Stamp] = field(default_factory=dict)
    # Paths that lead out of the folder, and so can change while its stamp does not.
    outward_stamps: Mapping[str, Stamp | None] = field(default_factory=dict)

    def is_current(self, folder: str, thorough: bool) -> bool:
        """Only a ``thorough`` check sees a file that was overwritten in place."""
        if self.folder_stamp is None or self.folder_stamp != Stamp.at(folder):
            return False
        stamps = {**self.outward_stamps, **self.file_stamps} if thorough else self.outward_stamps
        return all(Stamp.at(path) == was for path, was in stamps.items())
