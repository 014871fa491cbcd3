import pickle

import nibabel
import numpy as np
import pytest
import torch
from monai import transforms
from monai.data import DataLoader, Dataset, MetaTensor
from scenes import band

import shapeprior as sp
from shapeprior.integrations.monai import Assess, Assessd, Refine, Refined

RAS = np.diag([2.0, 2, 2, 1])


@pytest.fixture(scope="module")
def volumes():
    *organs, last = sp.datasets.organs(9, spacing=2)
    model = sp.models.ShapeOdds(factors=6, rounds=3)
    return sp.train(organs, model=model, affine=RAS, augment=False), last * ~band(last, 0.45)


@pytest.mark.parametrize("space", ["RAS", "LPS"])
def test_the_affine_is_honoured(volumes, tmp_path, space):
    prior, seen = volumes
    nibabel.Nifti1Image(seen.astype(np.uint8), RAS).to_filename(file := tmp_path / "a.nii.gz")
    load = [transforms.LoadImaged("pred", ensure_channel_first=True)]
    item = transforms.Compose([*load, transforms.Orientationd("pred", "ILP")])({"pred": file})
    turned = item["pred"].affine.clone()
    if space == "LPS":
        item["pred"].affine = torch.diag(torch.tensor([-1.0, -1, 1, 1])).double() @ turned
        item["pred"].meta["space"] = space
    done = transforms.Compose([Assessd("pred", prior), Refined("pred", prior)])(item)
    assert torch.equal(done["pred"].affine, item["pred"].affine)
    assert torch.equal(done["pred_quality"]["doubt"].affine, item["pred"].affine)
    direct = sp.adapters.assess(seen, prior, spacing=2)
    assert done["pred_quality"]["dice"] == pytest.approx(direct.dice, abs=1e-4)
    assert done["pred_quality"]["reasons"] == " ".join(direct.reasons)
    back = sp.geometry.orientation.Orientation.of(turned).to_canonical(done["pred"][0].numpy())
    np.testing.assert_array_equal(back, direct.repair.labels)


def test_channels_come_back_as_they_came(volumes, prior, animals):
    parts, seen = volumes
    labels = MetaTensor(seen[None].astype(np.uint8), affine=RAS)
    one_hot = transforms.Compose([transforms.AsDiscrete(to_onehot=3), Refine(parts)])(labels)
    repaired = Refine(parts)(labels)
    assert (one_hot.shape[0], repaired.dtype) == (3, torch.uint8)
    assert (one_hot.argmax(0) == repaired[0]).float().mean() > 0.999
    mask = animals[35] & ~band(animals[35])
    expected = sp.adapters.refine(mask, prior).mask
    for item in (mask[None], torch.tensor(np.stack([~mask, mask])).float()):
        result = Refine(prior)(item)
        assert (type(result), result.dtype, result.shape) == (type(item), item.dtype, item.shape)
        assert (np.asarray(result[-1]) != expected).sum() < 10
    with pytest.raises(ValueError, match="decollate_batch"):
        Assess(prior)(torch.zeros(2, 1, 30, 30))


def test_in_the_workers_of_a_data_loader(prior, animals):
    masks = [animals[35] & ~band(animals[35]), animals[35], animals[35] & False, animals[36]]
    items = [{"pred": MetaTensor(8.0 * mask[None] - 4)} for mask in masks]
    steps = [transforms.Activationsd("pred", sigmoid=True), Assessd("pred", prior)]
    post = transforms.Compose([*steps, Refined(["pred", "none"], prior, allow_missing_keys=True)])
    post = pickle.loads(pickle.dumps(post))  # as workers get it on Windows and macOS
    batches = list(DataLoader(Dataset(items, post), batch_size=2, num_workers=2, timeout=120))
    dice = torch.cat([batch["pred_quality"]["dice"] for batch in batches])
    assert dice.tolist() == pytest.approx([post(item)["pred_quality"]["dice"] for item in items])
    assert batches[1]["pred_quality"]["status"] == ["empty", "ok"]
    assert batches[0]["pred"].shape == (2, 1, 120, 160)
