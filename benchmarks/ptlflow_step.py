"""Print the seconds of one PWC-Net training step in ptlflow. Runs in ptlflow's environment, not ours."""

import sys
import timeit

import ptlflow
import torch

batch, height, width = map(int, sys.argv[1:])
model = ptlflow.get_model("pwcnet").train()
optimizer = torch.optim.Adam(model.parameters(), 1e-4)
inputs = {
    "images": torch.rand(batch, 2, 3, height, width),
    "flows": torch.randn(batch, 1, 2, height, width),
    "valids": torch.ones(batch, 1, 1, height, width),
}


def step() -> None:
    """Take one training step on the random batch."""
    optimizer.zero_grad()
    model.loss_fn(model(inputs), inputs).backward()
    optimizer.step()


print(min(timeit.repeat(step, number=1, repeat=9)))
