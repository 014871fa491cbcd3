"""scikit-image's morphological snakes hand their live array to a callback, which may edit it."""

from example import colour_contrast, compare, rough_start
from skimage.segmentation import morphological_chan_vese

from shapeprior.adapters import ShapeTerm

SURE = 1.0  # nats


def segment(scene, prior=None):
    term = prior and ShapeTerm(prior, box=scene.box)

    def overrule(level_set):
        if term:
            log_odds = term.update(mask=level_set)
            level_set[log_odds > SURE] = 1
            level_set[log_odds < -4 * SURE] = 0

    # An even count: the smoothing operator alternates in global state, which this leaves as it was.
    image, start = colour_contrast(scene), rough_start(scene)
    return morphological_chan_vese(image, 10, start, iter_callback=overrule) > 0


if __name__ == "__main__":
    compare(segment)
