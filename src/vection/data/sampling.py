"""Which sample comes when. The order is a function of the position, so it has no state to save."""

import numpy as np

CYCLE = 5040
"""Shares are met to one part in this many draws. It has many divisors."""


def strata(weights: np.ndarray, levels: list[np.ndarray]) -> list[tuple[float, np.ndarray]]:
    """Groups of samples, and each group's share of the draws.

    Args:
        weights: for each sample, the share of its source.
        levels: labels for each sample: its source, then any classes. The classes that occur
            divide their parent's share equally, so an empty class takes none.
    """
    sources, *classes = levels
    groups = [
        (float(weights[members[0]]), members) for members in _by_label(sources, np.arange(len(sources)))
    ]
    for labels in classes:
        divided = [(share, _by_label(labels, members)) for share, members in groups]
        groups = [(share / len(parts), part) for share, parts in divided for part in parts]
    return groups


def _by_label(labels: np.ndarray, members: np.ndarray) -> list[np.ndarray]:
    return [members[labels[members] == label] for label in np.unique(labels[members])]


class Sampler:
    """Takes turns between groups in proportion to their shares, and reshuffles each when it ends."""

    def __init__(self, groups: list[tuple[float, np.ndarray]], seed: int) -> None:
        self._members, self._seed = [members for _, members in groups], seed
        self._counts = [max(1, round(share * CYCLE)) for share, _ in groups]
        owners = np.repeat(np.arange(len(groups)), self._counts)
        ranks = np.concatenate([np.arange(count) for count in self._counts])
        order = np.argsort((ranks + 0.5) / np.take(self._counts, owners), kind="stable")
        self._turns = np.column_stack([owners, ranks])[order]
        self._epochs: dict[int, tuple[int, np.ndarray]] = {}

    def __getitem__(self, position: int) -> int:
        """The index of the sample to draw after `position` others."""
        cycles, turn = divmod(position, len(self._turns))
        group, k = self._turns[turn].tolist()
        epoch, place = divmod(cycles * self._counts[group] + k, len(self._members[group]))
        current = self._epochs.get(group)
        if current is None or current[0] != epoch:
            rng = np.random.default_rng([self._seed, 0, group, epoch])
            self._epochs[group] = current = epoch, rng.permutation(self._members[group])
        return int(current[1][place])
