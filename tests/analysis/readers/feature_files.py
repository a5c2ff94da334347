"""Writes features in the forms that users bring."""

import base64

import numpy as np


def bottom_up_row(image_id, vectors, boxes=None, size=(640, 480)):
    boxes = np.tile([0, 0, 320, 480], (len(vectors), 1)) if boxes is None else boxes
    fields = (base64.b64encode(np.asarray(array, np.float32).tobytes()).decode() for array in (boxes, vectors))
    return "\t".join([*map(str, (image_id, *size, len(vectors))), *fields]) + "\n"
