"""``python -m livecxx.resolver`` fills the cache, with what time other processes leave over."""

import os

from livecxx.resolver import LibraryResolver

if __name__ == "__main__":
    os.nice(19)
    LibraryResolver().libraries()
