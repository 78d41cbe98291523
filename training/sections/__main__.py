"""Train a network and write its weights into the package. It needs PyTorch and nibabel."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from cordseg.cervical.sections import network
from training.sections import examples
from training.sections.drawing import Artist

WIDTHS = {
    "outliner": {"picture": 2, "fine": 16, "middle": 32, "coarse": 48, "answer": 8},
    "finder": {"picture": 1, "fine": 8, "middle": 16, "coarse": 32, "answer": 4},
}
STEPS = {"outliner": 14000, "finder": 3000}
BATCH, POOL, FRESH_PER_STEP, LEARNING_RATE = 32, 6000, 6, 6e-3
"""Drawing costs more than learning, so batches come from a pool of examples that is slowly renewed."""


class Learner(nn.Module):
    def __init__(self, widths: dict[str, int]) -> None:
        super().__init__()
        self.layers = nn.ModuleDict()
        for name, (size, stride, taken, given) in network.LAYERS.items():
            convolution = nn.Conv2d(widths[taken], widths[given], size, stride, (size - stride) // 2)
            after = [] if name == "head" else [nn.BatchNorm2d(widths[given]), nn.ReLU(inplace=True)]
            self.layers[name] = nn.Sequential(convolution, *after)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        packed = network.u_net(
            pictures, lambda name, v: self.layers[name](v), lambda v: functional.interpolate(v, scale_factor=2)
        )
        return functional.pixel_shuffle(packed, 2)

    def weights(self) -> dict[str, np.ndarray]:
        """Each layer as one matrix and one bias, with its normalisation folded in."""
        arrays = {}
        for name, (convolution, *after) in self.eval().layers.items():
            folded = nn.utils.fuse_conv_bn_eval(convolution, after[0]) if after else convolution
            arrays[name] = folded.weight.detach().permute(2, 3, 1, 0).flatten(0, 2).numpy().astype(np.float16)
            arrays[f"{name}_bias"] = folded.bias.detach().numpy()
        return arrays


def train(name: str, scans: list[list[examples.RealSlice]]) -> Learner:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    if name == "outliner":
        artist, draw = Artist(network.PATCH_SHAPE, network.PATCH_PIXEL_MM, rng), examples.for_outliner
    else:
        width, height = examples.FINDER_SHAPE
        artist, draw = Artist((2 * width, 2 * height), network.FINDER_PIXEL_MM / 2, rng), examples.for_finder
    pool = [draw(artist, scans).astype(np.float16) for _ in range(10 * BATCH)]
    inputs = WIDTHS[name]["picture"]
    learner = Learner(WIDTHS[name]).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(learner.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=STEPS[name], pct_start=0.1)
    for step in range(STEPS[name]):
        pool = pool[-POOL:] + [draw(artist, scans).astype(np.float16) for _ in range(FRESH_PER_STEP)]
        chosen = [pool[n][:, :: rng.choice([-1, 1])] for n in rng.integers(len(pool), size=BATCH)]
        batch = torch.from_numpy(np.array(chosen)).float()
        pictures, truth = batch[:, :inputs] * (1 + 0.05 * torch.randn(BATCH, inputs, 1, 1)), batch[:, inputs:]
        with torch.autocast("cpu", torch.bfloat16):
            answer = learner(pictures.contiguous(memory_format=torch.channels_last))
        weight = (truth != examples.UNKNOWN).float()
        weight[:, 1:] *= 0.5  # the canal matters less than the cord
        loss = functional.binary_cross_entropy_with_logits(answer.float(), truth.clamp(min=0), weight)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step}: loss {loss.item():.4f}", flush=True)
    return learner


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=WIDTHS)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--output", type=Path, help="write the weights here instead")
    args = parser.parse_args()
    torch.set_num_threads(1)
    learner = train(args.network, [examples.real_slices(args.data / name) for name in examples.SCANS])
    np.savez(args.output or network.weights_file(args.network), allow_pickle=False, **learner.weights())


if __name__ == "__main__":
    main()
