"""Prints the shape and absolute sum of each image in these files. Any warning from astropy is an error."""

import json
import sys
import warnings

import numpy as np
from astropy.io import fits

warnings.simplefilter("error")


def images_in(path):
    with fits.open(path, lazy_load_hdus=False) as units:
        units.verify("exception")
        tables = {unit.name: unit.data for unit in units if not unit.is_image}
        if "FRAMES" in tables:
            frames = tables["FRAMES"]
            assert np.array_equal(np.diff(frames["FRAME"]), 1 + frames["SKIPPED"][1:] + frames["LOST"][1:])
            assert np.all(np.diff(frames["TIME"]) > 0)
        images = [unit.data for unit in units if unit.is_image and unit.data is not None]
        return [{"shape": image.shape, "sum": np.nansum(np.abs(image), dtype=float)} for image in images]


print(json.dumps([images_in(path) for path in sys.argv[1:]]))
