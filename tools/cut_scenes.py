"""Pictures to train `graph_cut` on: photos, collages and scans, with boxes and occluders.

All the numbers are ranges to draw from. They only need to give a wide variety of pictures.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from species import log_uniform

import shapeprior as sp
from shapeprior.geometry import windows
from shapeprior.geometry.resample import blur, resized

F = np.float32


@dataclass(frozen=True)
class Specimen:
    """A mask in bytes, its photo if it has one, and a prior of its kind that has not seen it."""

    kind: str
    mask: np.ndarray
    photo: np.ndarray | None
    prior: sp.Prior


@dataclass(frozen=True)
class Scene:
    image: np.ndarray
    whole: np.ndarray
    occluder: np.ndarray
    box: tuple
    prior: sp.Prior
    scribbles: np.ndarray | None = None
    is_present: bool = True
    """Whether the picture shows an object of the prior's kind."""


def field(rng, shape, cells):
    """Smooth noise with about so many bumps along each axis."""
    noise = rng.standard_normal((cells,) * len(shape), F)
    if len(shape) == 3:
        return resized(noise, shape)
    return cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC)


def over(back, front, alpha):
    alpha = np.ascontiguousarray(alpha, F)
    return cv2.blendLinear(front, back, alpha, 1 - alpha)


def loose_box(rng, mask):
    tight = windows.bounds(mask)
    widest = 0.15 if rng.random() < 0.85 else 0.3
    start, size = windows.start_of(tight), np.array(windows.shape_of(tight))
    before, after = size * rng.uniform(-0.01, widest, (2, mask.ndim))
    return windows.clipped(windows.between(start - before, start + size + after), mask.shape)


def posed(rng, specimen, room, within_photo):
    """The mask and the photo, turned and stretched a little, with `room` sizes on each side."""
    x, y, width, height = cv2.boundingRect(specimen.mask)
    scale = np.clip(rng.uniform(100, 190) / np.sqrt(width * height), 0.5, 1.5)
    linear = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 5), scale)[:, :2]
    linear = linear @ (
        np.diag([rng.choice([1, -1], p=[0.9, 0.1]), 1]) + rng.normal(0, 0.04, (2, 2))
    )
    outline = np.concatenate(cv2.findContours(specimen.mask, 0, cv2.CHAIN_APPROX_SIMPLE)[0])
    points = outline[:, 0] @ linear.T
    margins = np.ptp(points, axis=0) * room
    if within_photo:
        rows, columns = specimen.mask.shape
        free = scale * np.array([[x, y], [columns - x - width, rows - y - height]])
        margins = np.minimum(margins, free)
    start = points.min(0) - margins[0]
    size = np.maximum(points.max(0) + margins[1] - start + 1, 16).astype(int).tolist()
    move = np.c_[linear, -start]
    mask = cv2.warpAffine(specimen.mask, move, size) > 127
    if specimen.photo is None:
        return mask, None
    return mask, cv2.warpAffine(specimen.photo, move, size, borderMode=cv2.BORDER_REPLICATE)


def recoloured(rng, image):
    mix = np.eye(3)[rng.permutation(3)] if rng.random() < 0.4 else np.eye(3)
    saturation = log_uniform(rng, 0.4, 1.5)
    mix = (saturation * mix + (1 - saturation) / 3) * np.exp(rng.normal(0, 0.08, (3, 1)))
    curve = 255 * np.linspace(0, 1, 256) ** log_uniform(rng, 0.6, 1.6)
    return cv2.LUT(cv2.transform(image, mix), curve.astype(np.uint8))


def photographed(rng, image):
    """With a camera's faults."""
    if rng.random() < 0.15:
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if rng.random() < 0.25:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.5))
    if rng.random() < 0.15:
        grain = log_uniform(rng, 2, 14) * rng.standard_normal((*image.shape[:2], 1), F)
        image = (image + grain).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        quality = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 95))
        image = cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)
    return image


def bar(rng, mask):
    """A straight band that hides some of the mask."""
    angle = rng.normal(0, 0.4) if rng.random() < 0.7 else rng.uniform(0, np.pi)
    rows, columns = np.ogrid[windows.whole(mask.shape)]
    across = F(np.cos(angle)) * columns.astype(F) + F(np.sin(angle)) * rows.astype(F)
    share = rng.uniform(0.06, 0.3)
    first = rng.uniform(0.05, 0.95 - share)
    low, high = np.quantile(across[mask][::7], [first, first + share])
    return (across > low) & (across < high)


def blot(rng, mask):
    """A round patch on the mask."""
    center = np.unravel_index(rng.choice(np.flatnonzero(mask)), mask.shape)
    radius = int(rng.uniform(0.15, 0.35) * np.sqrt(mask.sum()))
    return (
        cv2.circle(np.zeros(mask.shape, np.uint8), np.array(center[::-1]).tolist(), radius, 1, -1)
        > 0
    )


def anatomy(rng, shape):
    """Soft, overlapping, nearly symmetric shadows that fill the picture, as in a radiograph."""
    shadows = np.zeros(shape, F)
    for cells, strength in ((rng.integers(3, 6), 1), (rng.integers(4, 9), 0.5), (14, 0.1)):
        bumps = field(rng, shape, cells)
        bumps += F(rng.uniform(0.6, 1)) * bumps[:, ::-1]
        shadows += F(strength * rng.uniform(0.5, 1)) * np.tanh(F(log_uniform(rng, 0.7, 6)) * bumps)
    return shadows


def scan(rng, mask, occluder):
    """Flat regions under uneven light and noise: from a drawing to a CT or an X-ray."""
    shape, channels = mask.shape, 3 if mask.ndim == 2 and rng.random() < 0.3 else 1

    def layer(values, strength):
        tint = rng.standard_normal(channels, F)
        return values[..., None] * (F(strength) * tint / np.linalg.norm(tint))

    softness = log_uniform(rng, 0.3, 3 if mask.ndim == 2 else 1)
    image = layer(blur(mask.astype(F), softness), 1)
    is_radiograph = mask.ndim == 2 and rng.random() < (0.15 if mask.any() else 0.7)
    if is_radiograph:
        image += layer(anatomy(rng, shape), rng.uniform(0.1, 0.4) if mask.any() else 1)
    for _ in range(rng.integers(2 if is_radiograph else 4)):
        bumps = field(rng, shape, rng.integers(2, 9))
        organs = (bumps > rng.uniform(0, 1.5)) & ~(mask & (rng.random() < 0.7))
        ribs = np.sin(rng.uniform(2, 12) * field(rng, shape, 3))
        choice = rng.integers(3)
        values = (bumps, ribs / 2, 2 * blur(organs.astype(F), softness))[choice]
        image += layer(values, log_uniform(rng, 0.05, 0.5))
    image += blur(occluder.astype(F), softness)[..., None] * (rng.normal(0, 1, channels) - image)
    if rng.random() < 0.85:
        image += log_uniform(rng, 0.01, 0.05 if is_radiograph else 0.6) * rng.standard_normal(
            image.shape, F
        )
    if rng.random() < 0.1:  # padding
        side = np.moveaxis(image, rng.integers(mask.ndim), 0)[:: rng.choice([1, -1])]
        side[: int(len(side) * rng.uniform(0, 0.15))] = -30
    return image


def scribbled(rng, visible, background):
    marks = np.zeros(visible.shape, np.int8)
    for sign, region in ((1, visible), (-1, background)):
        places, strokes = np.flatnonzero(region), np.zeros(region.shape, np.uint8)
        for place in rng.choice(places, rng.integers(sign > 0, 4)) if len(places) else ():
            start = np.array(np.unravel_index(place, region.shape)[::-1])
            stop = start + rng.normal(0, log_uniform(rng, 1, 40), 2).astype(int)
            cv2.line(strokes, start.tolist(), stop.tolist(), 1, int(rng.integers(1, 4)))
        marks[region & (strokes > 0)] = sign
    return marks


class Scenes:
    """Draws scenes from specimens: photographed ones, made-up ones and volumes."""

    def __init__(self, specimens, rng):
        self.rng = rng
        self.flat = [one for one in specimens if one.mask.ndim == 2]
        self.volumes = [one for one in specimens if one.mask.ndim == 3]
        self.photos = [one for one in self.flat if one.photo is not None]
        self.animals = [one for one in self.flat if one.kind == "animal"]
        self.coats, self.grounds = [], []
        for one in self.photos * 16:
            size = (np.array(one.mask.shape) * rng.uniform(0.15, 0.6, 2)).astype(int)
            corner = rng.integers(one.mask.shape - size)
            patch = windows.between(corner, corner + size)
            covered = one.mask[patch].mean() / 255
            if covered > 0.85:
                self.coats.append(one.photo[patch])
            elif covered < 0.1 and one.photo[patch][::4, ::4, 1].std() > 8:
                self.grounds.append(one.photo[patch])

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def draw(self):
        rng = self.rng
        if rng.random() < 0.005:
            one = self.pick(self.volumes)
            mask = one.mask > 0
            nothing = np.zeros_like(mask)
            return Scene(scan(rng, mask, nothing), mask, nothing, loose_box(rng, mask), one.prior)
        style = rng.choice(
            ["photo", "pasted", "painted", "scan", "demo"], p=[0.5, 0.15, 0.15, 0.17, 0.03]
        )
        one = self.pick(
            {"painted": self.flat, "scan": self.flat, "demo": self.animals}.get(style, self.photos)
        )
        has_box = rng.random() < (0.65 if style == "scan" else 0.88)
        room = rng.uniform(0.03, 0.5 if has_box else 0.9, (2, 2))
        if rng.random() < 0.05:
            room[rng.integers(2), rng.integers(2)] = -rng.uniform(0, 0.25)
        mask, image = posed(rng, one, room + (style == "photo") * (room > 0), style == "photo")
        if mask.sum() < 50:
            return self.draw()
        box = loose_box(rng, mask) if has_box else windows.whole(mask.shape)
        is_marked, is_occluded = rng.random() < (0.08 if has_box else 0.4), rng.random() < 0.4
        is_there = style in ("photo", "demo") or rng.random() < (0.7 if style == "scan" else 0.9)
        whole, occluder = mask & is_there, np.zeros_like(mask)
        if style == "scan":
            occluder = self.pick([bar, blot])(rng, mask) & is_occluded
            rival = self.cutout(mask, 1, rng.integers(mask.shape))[1] > 0.5
            image = scan(rng, whole, occluder)
            image[rival & ~mask & ~occluder & is_marked] += rng.normal(0, 1, image.shape[-1])
        elif style == "demo":
            demo = sp.datasets.scene(mask, occlusion=is_occluded * rng.uniform(0.1, 0.3), rng=rng)
            image, occluder = recoloured(rng, demo.image), mask & ~demo.visible
        else:
            image = recoloured(rng, image if style != "painted" else self.surface(self.coats, mask))
            if style != "photo":
                image = self.collage(image, whole, has_box or is_marked)
            if is_occluded:
                image, occluder = self.occluded(image, mask)
            image = photographed(rng, image)
        other = self.pick(self.flat)
        is_misled = other.kind != one.kind and rng.random() < (0.2 if style == "scan" else 0.05)
        return Scene(
            image,
            whole,
            occluder,
            box,
            (other if is_misled else one).prior,
            scribbled(rng, whole & ~occluder, ~whole) if is_marked else None,
            is_there and not is_misled,
        )

    def texture(self, patch, shape):
        rng = self.rng
        angle = rng.normal(0, 10) if rng.random() < 0.7 else rng.uniform(0, 360)
        move = cv2.getRotationMatrix2D((0, 0), angle, log_uniform(rng, 0.7, 3))
        move[:, 2] = rng.uniform(0, shape[::-1])
        return cv2.warpAffine(patch, move, shape[::-1], borderMode=cv2.BORDER_REFLECT)

    def surface(self, patches, like):
        """One to three textures, which meet along horizons or in blotches."""
        rng, shape = self.rng, like.shape
        image = self.texture(self.pick(patches), shape)
        for _ in range(rng.integers(3)):
            level = field(rng, shape, rng.integers(2, 7)) - rng.uniform(0, 1)
            if rng.random() < 0.5:
                level += np.linspace(-12, 12, shape[0], dtype=F)[:, None] + rng.uniform(-8, 8)
            alpha = (level * log_uniform(rng, 1, 20)).clip(0, 1)
            image = over(image, self.texture(self.pick(patches), shape), alpha)
        return image

    def cutout(self, mask, share, center):
        """Another photo's object, with a share of the mask's area: its colours and its opacity."""
        one = self.pick(self.photos)
        moments = cv2.moments(one.mask, True)
        middle = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        scale = np.sqrt(share * mask.sum() / moments["m00"])
        move = cv2.getRotationMatrix2D(middle.tolist(), self.rng.normal(0, 20), scale)
        move[:, 2] += center[::-1] - middle
        photo, alpha = (cv2.warpAffine(a, move, mask.shape[::-1]) for a in (one.photo, one.mask))
        return recoloured(self.rng, photo), alpha / F(255)

    def collage(self, front, mask, may_have_rivals):
        """The object on other ground, whose colour it may share, so that only its shape tells."""
        rng = self.rng
        back = recoloured(rng, self.surface(self.grounds, mask))
        if not mask.any():
            return back
        for _ in range(rng.integers(3) if may_have_rivals else 0):
            back = over(back, *self.cutout(mask, rng.uniform(0.1, 0.8), rng.integers(mask.shape)))
        if rng.random() < 0.5:
            gap = np.subtract(cv2.mean(back), cv2.mean(front, mask.view(np.uint8)))
            front = cv2.add(front, tuple(gap * rng.uniform(0.3, 1)))
        if rng.random() < 0.3:
            shadow = np.roll(
                blur(mask.astype(F), rng.uniform(1, 4)), rng.integers(-12, 12, 2), (0, 1)
            )
            back = over(back, np.zeros_like(back), shadow * rng.uniform(0.2, 0.7))
        return over(back, front, blur(mask.astype(F), rng.uniform(0.4, 1)))

    def occluded(self, image, mask):
        rng = self.rng
        if rng.random() < 0.45:
            center = np.array(np.unravel_index(rng.choice(np.flatnonzero(mask)), mask.shape))
            center = center + rng.normal(0, 0.2 * np.sqrt(mask.sum()), 2)
            front, alpha = self.cutout(mask, rng.uniform(0.15, 0.55), center)
        else:
            corner = image[:: rng.choice([1, -1]), :: rng.choice([1, -1])]
            own = np.ascontiguousarray(corner[: len(image) // 5, : image.shape[1] // 3])
            patch = self.pick([own, self.pick(self.grounds), self.pick(self.coats)])
            front, alpha = self.texture(patch, mask.shape), bar(rng, mask).astype(F)
        if alpha[mask].mean() > 0.4:
            return image, np.zeros_like(mask)
        return over(image, front, blur(alpha, rng.uniform(0.3, 0.8))), alpha > 0.5
