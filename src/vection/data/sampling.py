"""The order in which training draws its samples.

The order depends only on the seed and on the number of earlier draws, so it has no state to save.
"""

import numpy as np

CYCLE = 5040
"""The groups take turns in a pattern of about this many draws. It has many divisors, for exact fractions."""


def strata(weights: np.ndarray, levels: list[np.ndarray]) -> list[tuple[float, np.ndarray]]:
    """Divide the samples into groups, and give each group its fraction of the draws.

    Args:
        weights: [samples], the fraction of the draws that each sample's source gets.
        levels: arrays of [samples] labels: first the source, and then any classes to balance. The classes
            that occur divide their parent's fraction equally, so an empty class takes none.

    Returns:
        Each group's fraction, and the indices of its samples.
    """
    sources, *classes = levels
    groups = [
        (float(weights[members[0]]), members) for members in _by_label(sources, np.arange(len(sources)))
    ]
    for labels in classes:
        divided = [(fraction, _by_label(labels, members)) for fraction, members in groups]
        groups = [(fraction / len(parts), part) for fraction, parts in divided for part in parts]
    return groups


def _by_label(labels: np.ndarray, members: np.ndarray) -> list[np.ndarray]:
    """Split the sample indices `members` into one array for each distinct value of their `labels`."""
    return [members[labels[members] == label] for label in np.unique(labels[members])]


class Sampler:
    """An endless, repeatable sequence of sample indices, in which each group gets its fraction of the draws.

    The groups take turns. Each is shuffled again once all of its samples have been drawn.
    """

    def __init__(self, groups: list[tuple[float, np.ndarray]], seed: int) -> None:
        """Plan a repeating order of draws, in which each group of samples gets its fraction of the turns."""
        self._members = [members for _, members in groups]
        self._seed = seed
        self._counts = [max(1, round(fraction * CYCLE)) for fraction, _ in groups]
        # A turn is a group, and the number of turns that it has had in this cycle. Each group's turns are
        # spread evenly over the cycle, so that even one batch has about the right mixture.
        owners = np.repeat(np.arange(len(groups)), self._counts)
        ranks = np.concatenate([np.arange(count) for count in self._counts])
        order = np.argsort((ranks + 0.5) / np.take(self._counts, owners), kind="stable")
        self._turns = np.column_stack([owners, ranks])[order]
        self._shuffles: dict[int, tuple[int, np.ndarray]] = {}  # Each group's latest epoch, and its order.

    def __getitem__(self, position: int) -> int:
        """Return the index of the sample that training draws as its example number `position`."""
        cycles, turn = divmod(position, len(self._turns))
        group, rank = self._turns[turn].tolist()
        epoch, place = divmod(cycles * self._counts[group] + rank, len(self._members[group]))
        shuffle = self._shuffles.get(group)
        if shuffle is None or shuffle[0] != epoch:
            rng = np.random.default_rng([self._seed, 0, group, epoch])
            shuffle = (epoch, rng.permutation(self._members[group]))
            self._shuffles[group] = shuffle
        return int(shuffle[1][place])
