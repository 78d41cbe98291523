"""`python -m training.edges.train FOLDER`: train the network that outlines the cord and the sac.

It needs PyTorch, and about twenty minutes on one core. The first stage sees synthetic necks only. It then outlines the
real scans of `real.py` through their reference points, and the second stage sees those too. A stage that FOLDER
already holds is not run again. Copy FOLDER/mixed.npz to `cordseg/cervical/robust/network.npz`.
"""

import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from cordseg.cervical.robust import network
from training.edges.drawing import Example, synthetic
from training.edges.model import UNet, batch, loss
from training.edges.shapes import Dice

BATCH, REPORT_STEPS = 8, 500
SYNTHETIC_STEPS, MIXED_STEPS = 6000, 10000
REAL_SHARE = 0.35
REUSED_SHARE, KEPT = 0.5, 2000
"""Drawing takes as long as learning, so examples are shown again under another shading and window."""


def train(net: UNet, dice: Dice, example: Callable[[Dice], Example], steps: int, rate: float, stem: Path) -> None:
    if stem.with_suffix(".pt").exists():
        net.load_state_dict(torch.load(stem.with_suffix(".pt")))
        return
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, steps, pct_start=0.03, anneal_strategy="linear", cycle_momentum=False
    )
    losses = []
    for step in range(1, steps + 1):
        image, *targets = batch(dice, [example(dice) for _ in range(BATCH)])
        with torch.autocast("cpu", torch.bfloat16):
            output = net(image)
        parts = loss(output.float().contiguous(), *targets)
        optimiser.zero_grad()
        parts.sum().backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), 2)
        optimiser.step()
        schedule.step()
        losses.append(parts.detach().numpy())
        if step % REPORT_STEPS == 0:
            print(stem.name, step, np.mean(losses[-REPORT_STEPS:], 0).round(3), flush=True)
            net.export(stem.with_suffix(".npz"))
    torch.save(net.state_dict(), stem.with_suffix(".pt"))


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    folder.mkdir(parents=True, exist_ok=True)
    net = UNet().to(memory_format=torch.channels_last)
    train(net, Dice(np.random.default_rng(0)), synthetic, SYNTHETIC_STEPS, 5e-3, folder / "synthetic")

    from training.edges import real

    network.WEIGHTS = folder / "synthetic.npz"
    necks = list(real.outlined_necks())

    recent: deque[Example] = deque(maxlen=KEPT)

    def either(dice: Dice) -> Example:
        if len(recent) == KEPT and dice.chance(REUSED_SHARE):
            return recent[dice.rng.integers(KEPT)]
        neck = necks[dice.rng.integers(len(necks))]
        recent.append(real.altered(dice, neck) if dice.chance(REAL_SHARE) else synthetic(dice))
        return recent[-1]

    train(net, Dice(np.random.default_rng(1)), either, MIXED_STEPS, 3e-3, folder / "mixed")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
