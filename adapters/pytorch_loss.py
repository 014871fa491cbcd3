"""The prior as a PyTorch loss on soft masks. It runs on the CPU, whatever the tensors' device."""

import numpy as np
import torch
from example import colour_contrast, compare

from shapeprior.adapters import ShapeTerm


def shape_loss(probabilities, terms):
    """The negative log-probability of soft masks ``(batch, *image)``, in nats for each mask.

    Its gradient is that of the prior's bound. Its value leaves out what does not depend on the
    mask, so it may be negative. Give each item a new term, or its own if it comes back.
    """
    gradients = []
    for term, soft in zip(terms, probabilities.detach().float().cpu().numpy(), strict=True):
        term.update(probability=soft)
        gradients.append(term.gradient())
    slopes = torch.from_numpy(np.stack(gradients)).to(probabilities)
    return -(slopes * probabilities).sum() / len(probabilities)


def segment(scene, prior=None):
    """Free logits stand in for a network, and learn from a faulty target."""
    target = torch.from_numpy(colour_contrast(scene)).float()[None]
    logits = (2 * target - 1).requires_grad_()
    optimiser = torch.optim.Adam([logits], lr=0.3)
    terms = prior and [ShapeTerm(prior, box=scene.box)]
    for _ in range(20):
        optimiser.zero_grad()
        loss = (logits.sigmoid() - target).square().sum()
        if terms:
            loss = loss + 4 * shape_loss(logits.sigmoid(), terms)
        loss.backward()
        optimiser.step()
    return logits[0].detach().numpy() > 0


if __name__ == "__main__":
    compare(segment)
