import numpy as np


def iou(first, second):
    first, second = np.asarray(first) > 0, np.asarray(second) > 0
    return (first & second).sum() / max((first | second).sum(), 1)
