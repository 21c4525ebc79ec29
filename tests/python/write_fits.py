"""Writes one small image to a folder in each of the ways that astropy can."""

import sys
from pathlib import Path

import numpy as np
from astropy.io import fits

folder = Path(sys.argv[1])
image = np.array([[0, 1, 2], [30, 40, 125]], dtype=float)

for kind in "uint8 int8 int16 uint16 int32 uint32 int64 uint64 float32 float64".split():
    fits.writeto(folder / f"{kind}.fits", image.astype(kind))

scaled = fits.PrimaryHDU(image.copy())
scaled.scale("int16", "minmax")
scaled.writeto(folder / "scaled.fits")

table = fits.BinTableHDU.from_columns([fits.Column("lists", "PJ()", array=[[1], [2, 3]])])
fits.HDUList([fits.PrimaryHDU(), table, fits.ImageHDU(image)]).writeto(folder / "extension.fits")

header = fits.Header({"NOTE": "it's long / " * 20, "HIERARCH ESO DET DIT": 0.001, "HISTORY": "END"})
fits.writeto(folder / "annotated.fits", image, header, checksum=True)
fits.writeto(folder / "fortran-order.fits", np.asfortranarray(image))
