"""An ITK level set moves at the speed that its feature image gives: add the force to that."""

import numpy as np
import SimpleITK as sitk
from example import colour_contrast, compare, rough_start

from shapeprior.adapters import ShapeTerm


def segment(scene, prior=None):
    speed = 2 * colour_contrast(scene) - 1  # outwards, where it is positive
    phi = np.where(rough_start(scene), -0.5, 0.5)  # in ITK, the inside is negative
    term = prior and ShapeTerm(prior, weight=3, box=scene.box)
    for _ in range(3):
        total = speed
        if term:
            term.update(phi=phi, inside="negative")
            total = speed - term.force(inside="negative")  # the force is on φ, the speed outwards
        start, feature = (sitk.GetImageFromArray(a.astype(np.float32)) for a in (phi, total))
        evolved = sitk.ThresholdSegmentationLevelSet(
            start,
            feature,
            lowerThreshold=0,  # with these two, the speed is the feature itself
            upperThreshold=100,
            curvatureScaling=0.3,
            maximumRMSError=0,
            numberOfIterations=40,
        )
        phi = sitk.GetArrayFromImage(evolved)
    return phi < 0


if __name__ == "__main__":
    compare(segment)
