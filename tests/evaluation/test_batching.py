import numpy as np

from vection.evaluation.batching import in_batches


def test_neighbours_of_one_size_share_a_batch_and_keep_their_order():
    sides, batches = [256] * 5 + [600, 600, 16, 256], []
    samples = [
        dict.fromkeys(("frame1", "frame2"), np.full((side, side, 3), n)) for n, side in enumerate(sides)
    ]

    def predict(batch):
        batches.append(len(batch["frame1"]))
        return {"flow": batch["frame1"][..., :2]}

    found = [
        (a["frame1"].max(), b["flow"].max(), len(b["flow"])) for a, b in in_batches("flow", predict, samples)
    ]
    assert found == [(n, n, side) for n, side in enumerate(sides)]
    assert batches == [4, 1, 1, 1, 1, 1]
