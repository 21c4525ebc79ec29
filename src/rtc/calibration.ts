// From measured frames to a linear reconstructor. The measuring is a procedure in `runtime/`.
import { cholesky, Matrix, symmetricEigen, toFloat32 } from '../compute/index.js';
import type { ModalBasis } from '../optics/index.js';
import type { CalibrationSettings } from './settings.js';

/** A frame's signal is its pixels over their valid mean, minus the reference; invalid pixels give zero. */
export interface SensorCalibration {
  validPixels: Float32Array;
  reference: Float32Array;
  /** [modes, pixels]: the signal of one command unit of each mode. */
  interaction: Float32Array;
  /** [modes, pixels]: from a signal to the modal coefficients that would cancel it. */
  reconstructor: Float32Array;
  conditionNumber: number;
}

export interface Calibration {
  id: string;
  basis: ModalBasis;
  /** Absent when the camera delivers reconstructed frames. */
  sensor?: SensorCalibration;
}

/** Mean frames of a flat mirror, and of each mode pushed and pulled by `amplitude` command units. */
export interface PushPull {
  flat: Float32Array;
  pushes: Float32Array[];
  pulls: Float32Array[];
  amplitude: number;
}

function normalised(frame: Float32Array, valid: Float32Array): Float32Array {
  const light = frame.reduce((sum, value, pixel) => sum + value * valid[pixel], 0);
  const mean = light / valid.reduce((sum, value) => sum + value);
  if (!(mean > 0 && Number.isFinite(mean)))
    throw new Error('the sensor saw no light; brighten the source with calibration.magnitude');
  return frame.map((value, pixel) => (value * valid[pixel]) / mean);
}

export function calibrateSensor(
  { flat, pushes, pulls, amplitude }: PushPull,
  settings: CalibrationSettings,
): SensorCalibration {
  const threshold = (settings.validThreshold * flat.reduce((sum, value) => sum + value)) / flat.length;
  const validPixels = flat.map((value) => Number(value >= threshold));
  const reference = normalised(flat, validPixels);
  const interaction = new Matrix(
    pushes.map((push, mode) => {
      const pulled = normalised(pulls[mode], validPixels);
      return normalised(push, validPixels).map((pushed, pixel) => (pushed - pulled[pixel]) / (2 * amplitude));
    }),
  );
  const normal = interaction.mmul(interaction.transpose());
  const strengths = symmetricEigen(normal).values;
  const conditionNumber = Math.sqrt(strengths[0] / Math.max(0, strengths[strengths.length - 1]));
  if (!(conditionNumber <= settings.maxCondition)) {
    throw new Error(
      `the interaction matrix has condition number ${conditionNumber.toPrecision(3)}, over calibration.maxCondition ` +
        `${settings.maxCondition}: the sensor cannot see all ${pushes.length} modes; lower calibration.modes`,
    );
  }
  const reconstructor = toFloat32(cholesky(normal).solve(interaction).neg());
  return { validPixels, reference, interaction: toFloat32(interaction), reconstructor, conditionNumber };
}
