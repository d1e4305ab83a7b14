"""The public classes for driving: `Pilot`, and the Gymnasium environment `simulator.DrivingEnv`."""

from vection.runtime.driving.pilot import Pilot

__all__ = ["Pilot"]
