"""``python -m livecxx.resolver`` fills the cache, at the lowest priority."""

import os

from livecxx.resolver import LibraryResolver

if __name__ == "__main__":
    os.nice(19)
    LibraryResolver().libraries()
