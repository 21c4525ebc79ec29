// The simulated mirror's shape, as the pupil sees it: shifted, turned, magnified, and with its dead actuators.
import * as tf from '@tensorflow/tfjs';
import type { MirrorDescription } from '../hal/index.js';
import { influence, separableSurface } from '../optics/index.js';
import { centres } from './field.js';
import type { SimulatorSettings } from './settings.js';

/** From a command on the grid to wavefront path in nm, [pupil pixels, pupil pixels]. */
export function mirrorPath(command: tf.Tensor, mirror: MirrorDescription, settings: SimulatorSettings): tf.Tensor {
  const { pupilPixels, mirrorShiftPitches: shifts, mirrorRotationDeg, mirrorScale, deadActuators } = settings;
  const { actuatorsAcross: across, actuatorMap, coupling } = mirror.geometry;
  const dead = deadActuators.map(([y, x]) => y * across + x);
  const nmPerUnit = Float32Array.from(actuatorMap, (present, cell) =>
    dead.includes(cell) ? 0 : present * mirror.unitNm,
  );
  const heights = tf.mul(
    tf.clipByValue(command, mirror.strokeMin, mirror.strokeMax),
    tf.tensor(nmPerUnit, [across, across]),
  );

  // [pupil pixels, actuators], for actuators at these pitches from the mirror's centre.
  const profiles = (axis: 0 | 1, positions: number[]): tf.Tensor =>
    tf.tensor(
      centres(pupilPixels, (across - 1) / pupilPixels).map((pixel) =>
        positions.map((position) => influence(coupling, (pixel - shifts[axis]) / mirrorScale - position)),
      ),
    );
  const lines = centres(across, 1);
  if (mirrorRotationDeg === 0) return separableSurface(heights, profiles(0, lines), profiles(1, lines));

  // The grid no longer separates, but each actuator's Gaussian still does.
  const [sin, cos] = [Math.sin, Math.cos].map((part) => part((mirrorRotationDeg * Math.PI) / 180));
  const alongY = profiles(
    0,
    lines.flatMap((y) => lines.map((x) => y * cos + x * sin)),
  );
  const alongX = profiles(
    1,
    lines.flatMap((y) => lines.map((x) => x * cos - y * sin)),
  );
  return tf.matMul(tf.mul(alongY, tf.reshape(heights, [1, -1])), alongX, false, true);
}
