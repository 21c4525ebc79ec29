// The telescope's real pupil, from how much less light the sky puts on each place than the twin does.
import { valueAt } from '../calibration/index.js';
import { clamp, median } from '../compute/index.js';
import type { PupilImage } from '../hal/index.js';
import { gridPoints } from '../optics/index.js';

// The seeing and a static aberration move this much of the light about within the pupil.
const TOLERANCE = 0.88;

/** The amplitude that the telescope passes within its annulus, on the twin's samples. Both frames are long means. */
export function shadowOf(
  sky: Float32Array,
  twin: Float32Array,
  shape: number[],
  pupils: PupilImage[],
  annulus: Float32Array,
): Float32Array {
  const samples = Math.sqrt(annulus.length);
  // In the sum of the four images, what a wavefront takes from one it gives to another.
  const [seen, expected] = [sky, twin].map((values) =>
    gridPoints(samples).map(([down, along]) =>
      pupils.reduce(
        (sum, { y, x, diameter }) =>
          sum + valueAt({ shape, values }, [y + (down * diameter) / samples, x + (along * diameter) / samples]),
        0,
      ),
    ),
  );
  const ratios = seen.map((light, sample) => light / expected[sample]);
  const usual = median(ratios.filter((_, sample) => annulus[sample] > 0));
  return Float32Array.from(ratios, (ratio, sample) =>
    annulus[sample] > 0 ? Math.sqrt(clamp(ratio / usual / TOLERANCE, 0, 1)) : 1,
  );
}
