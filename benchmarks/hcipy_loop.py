"""The demo bench with a modulated pyramid and an integrator, built from HCIPy alone.

usage: python hcipy_loop.py R0 FRAMES SEED

The last line printed is the long-exposure Strehl ratio at 1650 nm, without the first 100 frames.
docs/simulator.md has the `pclb run` command for the same system.
"""

import os
import sys

os.environ["OMP_NUM_THREADS"] = "1"

import hcipy as hp
import numpy as np

r0, frames, seed = float(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
D, PIXELS, ACROSS, MODES, BINNING = 3.2, 64, 17, 196, 4
SENSOR, SCIENCE, GAIN, LEAK, DELAY = 850e-9, 1650e-9, 0.5, 0.99, 2
photons = 2.55e9 * 10 ** (-0.4 * 4) * np.pi / 4 * D**2 * (1 - 0.14**2) * 1e-3
rng = np.random.default_rng(seed)

grid = hp.make_pupil_grid(PIXELS, D)
pupil = hp.make_obstructed_circular_aperture(D, 0.14)(grid)
lit = np.asarray(pupil) > 0

weights, speeds = np.array([0.5, 0.3, 0.2]), np.array([15.0, 22.0, 28.0])
speeds *= 20.35 / (weights @ speeds ** (5 / 3)) ** (3 / 5)
cn2 = hp.Cn_squared_from_fried_parameter(r0, 500e-9)
layers = [
    hp.InfiniteAtmosphericLayer(grid, cn2 * weight, 25, speed * np.array([np.cos(angle), np.sin(angle)]), seed=rng)
    for weight, speed, angle in zip(weights, speeds, np.radians([102, 120, 165]), strict=True)
]

pitch = D / (ACROSS - 1)
places = hp.make_actuator_positions(ACROSS, pitch)
used = np.hypot(places.x, places.y) <= D / 2 + 0.75 * pitch
influences = hp.make_gaussian_influence_functions(grid, ACROSS, pitch, crosstalk=0.2, cutoff=5)
influences = influences.transformation_matrix.toarray()[:, used]

# Karhunen-Loève modes: orthonormal over the pupil, then ordered by their variance in turbulence.
shapes, sizes, mixes = np.linalg.svd(influences[lit] - influences[lit].mean(0), full_matrices=False)
strong = sizes >= 0.1 * sizes[0]
distances = hp.CartesianGrid(hp.UnstructuredCoords([(a[lit][:, None] - a[lit]).ravel() for a in (grid.x, grid.y)]))
covariance = np.asarray(hp.phase_covariance_von_karman(r0, 25)(distances)).reshape(lit.sum(), -1)
order = np.linalg.eigh(shapes[:, strong].T @ covariance @ shapes[:, strong])[1][:, ::-1][:, :MODES]
modes = influences @ (mixes[strong].T / sizes[strong]) @ order * np.sqrt(lit.sum())

pyramid = hp.PyramidWavefrontSensorOptics(
    grid, hp.make_pupil_grid(4 * PIXELS, 4 * D), separation=2 * D, pupil_diameter=D, wavelength_0=SENSOR, q=4
)
modulated = hp.ModulatedPyramidWavefrontSensorOptics(pyramid, 3 * SENSOR / D, 20)
side = PIXELS // BINNING


def quadrants(path, noisy):
    light = hp.Wavefront(pupil * np.exp(2j * np.pi * path / SENSOR), SENSOR)
    image = np.asarray(sum(part.power for part in modulated(light)))
    image = image.reshape(4 * side, BINNING, 4 * side, BINNING).sum((1, 3)) * photons / image.sum()
    image = rng.poisson(image) if noisy else image
    starts = (side // 2, 5 * side // 2)
    return np.array([image[y : y + side, x : x + side].ravel() for y in starts for x in starts])


flat = quadrants(grid.zeros(), False).sum(0)
valid = flat >= 0.1 * flat.mean()


def slopes(path, noisy=False):
    a, b, c, d = quadrants(path, noisy)[:, valid]
    return np.concatenate((b + d - a - c, c + d - a - b)) / (a + b + c + d).mean()


reference = slopes(grid.zeros())
reconstructor = np.linalg.pinv(np.array([slopes(1e-8 * mode) - slopes(-1e-8 * mode) for mode in modes.T]).T / 2e-8)

commands, strehls = [np.zeros(MODES)] * DELAY, []
for frame in range(frames):
    for layer in layers:
        layer.evolve_until(frame * 1e-3)
    path = sum(layer.phase_for(1) for layer in layers) / (2 * np.pi) + modes @ commands[-DELAY]
    commands.append(LEAK * commands[-1] - GAIN * reconstructor @ (slopes(path, True) - reference))
    strehls.append(abs(np.exp(2j * np.pi * np.asarray(path)[lit] / SCIENCE).mean()) ** 2)
print(f"{np.mean(strehls[100:]):.4f}")
