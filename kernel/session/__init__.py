"""``Session`` and its parts. Nothing here knows of Jupyter or of magics."""

from livecxx.kernel.session.session import Session

__all__ = ["Session"]
