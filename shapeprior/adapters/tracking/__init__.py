"""Following one object through a video, hidden parts included."""

from .overlay import overlay
from .step import Step
from .tracker import Tracker

__all__ = ["Step", "Tracker", "overlay"]
