"""`cordseg.cervical.robust.network` in PyTorch, with its loss."""

from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from cordseg.cervical.robust.network import OUTPUTS, WIDTHS, features
from training.edges.drawing import FINE_MM, Example, beyond, displayed, down
from training.edges.shapes import Dice

ACROSS_MM = FINE_MM[::2]


def _block(before: int, after: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU(True))


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = {"last": _block(WIDTHS[0], WIDTHS[0]), "head": nn.Conv2d(WIDTHS[0], len(OUTPUTS), 1)}
        for scale, (before, width) in enumerate(zip((2, *WIDTHS), WIDTHS, strict=False)):
            layers |= {f"first {scale}": _block(before, width), f"second {scale}": _block(width, width)}
            if scale:
                layers[f"lift {scale - 1}"] = nn.Conv2d(width, before, 1)
                layers[f"merge {scale - 1}"] = _block(before, before)
        self.layers = nn.ModuleDict(layers)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        layers, skipped = self.layers, []
        for scale in range(len(WIDTHS)):
            if scale:
                skipped.append(image)
                image = functional.avg_pool2d(image, 2)
            image = layers[f"second {scale}"](layers[f"first {scale}"](image))
        for scale in reversed(range(len(skipped))):
            lifted = functional.interpolate(layers[f"lift {scale}"](image), scale_factor=2)
            image = layers[f"merge {scale}"](skipped[scale] + lifted)
        return layers["head"](layers["last"](image))

    def export(self, path: Path) -> None:
        """As (row, column, in, out) kernels in half precision, with the normalisation folded in."""
        arrays: dict[str, torch.Tensor] = {}
        for name, layer in self.eval().layers.items():
            plain = nn.utils.fuse_conv_bn_eval(layer[0], layer[1]) if isinstance(layer, nn.Sequential) else layer
            arrays |= {name: plain.weight.permute(2, 3, 1, 0), f"{name} bias": plain.bias}
        np.savez(path, **{name: array.detach().contiguous().half().numpy() for name, array in arrays.items()})
        self.train()


def batch(dice: Dice, examples: list[Example]) -> list[torch.Tensor]:
    """The input; the edges and their rows' weights; and the targets of the other outputs."""

    def arrays(example: Example) -> tuple[np.ndarray, ...]:
        edges, traced = example.edges_mm[:, ::2], example.traced[::2]
        cord = beyond(ACROSS_MM - down(edges[1]), 0.5) * beyond(down(edges[2]) - ACROSS_MM, 0.5) * down(traced > 0)
        in_slice = np.broadcast_to(down(example.in_slice[::2]), cord.shape)
        regions = np.array([np.where(np.isnan(in_slice), np.nan, cord), example.lesion[::2, ::2], in_slice])
        return features(displayed(dice, example.picture)), edges, traced, regions

    image, *rest = (torch.from_numpy(np.array(part, np.float32)) for part in zip(*map(arrays, examples), strict=True))
    return [image.permute(0, 3, 1, 2), *rest]


def loss(output: torch.Tensor, edges_mm: torch.Tensor, traced: torch.Tensor, regions: torch.Tensor) -> torch.Tensor:
    """Its parts: the edges' cross-entropy, their error and that of the gaps in mm, and the regions' cross-entropy."""
    across_mm = torch.from_numpy(ACROSS_MM.copy())
    edges_mm, weight = edges_mm.clamp(ACROSS_MM[0], ACROSS_MM[-1]), traced[:, None]
    logs = output[:, :4].log_softmax(-1)
    target = (1 - (across_mm - edges_mm[..., None]).abs() / 0.5).clamp(min=0)
    error = logs.exp() @ across_mm - edges_mm
    known = ~regions.isnan()
    entropy = functional.binary_cross_entropy_with_logits(output[:, 4:], regions.nan_to_num(), known, reduction="none")
    return torch.stack(
        [
            -((target * logs).sum(-1) * weight).mean(),
            (error.abs() * weight).mean(),
            0.5 * (error.diff(dim=1).abs() * weight).mean(),
            entropy.mean((0, 2, 3)) @ torch.tensor([2.0, 8.0, 0.7]),
        ]
    )
