import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from measures import iou
from scenes import band

import shapeprior as sp
from shapeprior.integrations.torch import ShapeLoss

ROOT = Path(__file__).parents[2]


@pytest.fixture
def logits(animals):
    """One with a gap, a sound one and an empty one."""
    masks = np.stack([animals[35] & ~band(animals[35]), animals[35], animals[35] & False])
    return (8 * torch.from_numpy(masks)[:, None].float() - 4).requires_grad_()


def test_the_gradient_is_the_output_minus_its_repair(prior, logits):
    losses = ShapeLoss(prior, reduction="none")(logits)
    assert losses[0] > losses[1] > losses[2] == 0
    losses.sum().backward()
    output = logits.detach().sigmoid()[0, 0].numpy()
    slope = logits.grad[0, 0].numpy() * output.size
    assert np.abs(slope - (output - prior.robust_fit(output).probability)).mean() < 1e-3
    assert not logits.grad[2].any()


def test_descending_fills_a_gap(prior, logits, animals):
    free = logits.detach()[:1].clone().requires_grad_()
    optimiser = torch.optim.SGD([free], 12 * free.numel())
    for _ in range(3):
        optimiser.zero_grad()
        ShapeLoss(prior)(free).backward()
        optimiser.step()
    before, after = (iou(x.detach()[0, 0].numpy() > 0, animals[35]) for x in (logits, free))
    assert after > before + 0.05


def test_channels_and_precisions_agree(prior, logits):
    loss = ShapeLoss(prior)
    for other in (torch.cat([-logits, logits], 1) / 2, logits.bfloat16(), logits.double()):
        assert loss(other).item() == pytest.approx(loss(logits).item(), rel=0.02)
    assert loss(logits * torch.nan).isnan()
    with pytest.raises(ValueError, match="channels"):
        loss(logits[:, 0])


def test_volumes_with_parts(organ_prior):
    organ = sp.datasets.organs(1, spacing=2, rng=5)[0]
    logits = 6 * torch.from_numpy(np.equal.outer(range(3), organ)).float()[None].requires_grad_()
    logits.retain_grad()
    loss = ShapeLoss(organ_prior, spacing=2)(logits)
    loss.backward()
    assert 0 < loss < 0.1
    assert logits.grad.abs().sum((0, 2, 3, 4)).all()
    assert logits.grad.sum(1).abs().max() < 1e-9


def test_the_demo_runs():
    scores = runpy.run_path(str(ROOT / "demos/extras/semi_supervised.py"))["run"](0, steps=25)
    assert scores["shape loss"] > 0.3


def test_the_manual_s_code_runs():
    page = (ROOT / "docs/integrations.md").read_text("utf-8")
    blocks = re.findall(r"^```py\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    exec("\n".join(blocks), names := {})
    assert names["loss"] > 0 and names["item"]["pred_quality"]["dice"] > 0.5
