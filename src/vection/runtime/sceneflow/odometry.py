"""Add up the camera's motion between consecutive frames into its path."""

from pathlib import Path

import numpy as np

from vection.core.console import say, some, warn


def next_pose(pose: np.ndarray | None, step: np.ndarray | None) -> np.ndarray | None:
    """Apply a 4×4 step to a 4×4 pose. An unknown step (None) ends a path, and the next one begins another."""
    if step is None:
        return None
    return step.copy() if pose is None else pose @ step


class Odometry:
    """Collects the camera's steps into paths. A gap in the frames, or an unknown step, ends a path."""

    def __init__(self) -> None:
        """Start an empty record of the camera's paths."""
        self._paths: dict[str, list[np.ndarray]] = {}
        self._poses: list[np.ndarray] = []
        self._lost: list[str] = []

    def add(self, name: str, camera: np.ndarray | None, follows: bool) -> None:
        """Add one step to the current path, or begin a new path with it.

        Args:
            name: of the step's first frame.
            camera: [4, 4], the second pose in the frame of the first; None if that is unknown.
            follows: whether the step begins at the frame where the last one ended.
        """
        if camera is None:
            self._lost.append(name)
            self._poses = []
            return
        if not (follows and self._poses):
            self._poses = [np.eye(4)]
            self._paths[name] = self._poses
        self._poses.append(self._poses[-1] @ camera)

    def write(self, folder: Path) -> None:
        """Write a file for each path, named after its first frame, in the format of KITTI's odometry."""
        for name, poses in self._paths.items():
            path = folder / f"{name}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savetxt(path, np.array(poses)[:, :3].reshape(-1, 12), "%.9e")
            if len(self._paths) == 1:
                right, down, forward = poses[-1][:3, 3]
                say(f"The camera moved {right:.2f} m right, {down:.2f} m down and {forward:.2f} m forward")
        if self._lost:
            warn(
                f"too few matches agree on the camera's motion after {some(self._lost)}. "
                "The path ends there, and any later steps begin a new file."
            )
