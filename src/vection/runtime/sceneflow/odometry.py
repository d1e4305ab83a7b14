"""The camera's path, from its motion between consecutive frames."""

from pathlib import Path

import numpy as np

from vection.core.console import say, some, warn


def advanced(pose: np.ndarray | None, camera: np.ndarray | None) -> np.ndarray | None:
    """The pose after a step. An unknown step ends a path, and the next step begins another."""
    return None if camera is None else camera.copy() if pose is None else pose @ camera


class Odometry:
    """A path lasts while each step begins where the last one ended, and its motion is known."""

    def __init__(self) -> None:
        self._paths: dict[str, list[np.ndarray]] = {}
        self._poses: list[np.ndarray] = []
        self._lost: list[str] = []

    def add(self, name: str, camera: np.ndarray | None, follows: bool) -> None:
        """`camera` is [4, 4], the second pose in the frame of the first."""
        if camera is None:
            self._lost.append(name)
            self._poses = []
            return
        if not (follows and self._poses):
            self._poses = self._paths[name] = [np.eye(4)]
        self._poses.append(self._poses[-1] @ camera)

    def write(self, folder: Path) -> None:
        """A file for each path, named after its first frame, in the format of KITTI's odometry benchmark."""
        for name, poses in self._paths.items():
            path = folder / f"{name}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savetxt(path, np.array(poses)[:, :3].reshape(-1, 12), "%.9e")
            if len(self._paths) == 1:
                right, down, forward = poses[-1][:3, 3]
                say(f"The camera moved {right:.2f} m right, {down:.2f} m down and {forward:.2f} m forward")
        if self._lost:
            warn(f"too few matches agree on the camera's motion after {some(self._lost)}. No path spans that")
