"""Following objects through a video, hidden parts included."""

from .multi import MultiTracker
from .overlay import overlay
from .step import Step
from .tracker import Tracker

__all__ = ["MultiTracker", "Step", "Tracker", "overlay"]
