// The best linear reconstructor for the star, by regression on the twin's closed loop. The lamp's inverse knows nothing
// of the star's pupil, colour and noise, or of the turbulence that the mirror leaves, and loses much of the signal.
import type { Bundle, Calibration } from '../calibration/index.js';
import { defineProgram, dot, type Engine, mixRows, rowsOf } from '../compute/index.js';
import { type BenchDescription, signalProgram } from '../hal/index.js';
import {
  normalEquations,
  type NormalEquations,
  type RegressionSize,
  type Sample,
  solveRidge,
} from '../learning/index.js';
import { Modes } from '../optics/index.js';

// The normal equations of more would need over a GiB.
const MOST_VALUES = 10_000;
const FRAMES_PER_VALUE = 8;
const RIDGE = 0.4;
// Frames with a larger residual count for less, or those of the closing would rule.
const USUAL_RESIDUAL_NM = 100;

const validValues = ({ validPixels }: Bundle): number[] =>
  [...validPixels!.keys()].filter((value) => validPixels![value]);

/** None if the sensor has too many pixels. */
export function framesForSkyMatrix(bundle: Bundle): number {
  const { length } = validValues(bundle);
  return length > MOST_VALUES ? 0 : FRAMES_PER_VALUE * length;
}

const sizeOfRegression = ({ bundle, basis }: Calibration): RegressionSize => ({
  inputs: validValues(bundle).length,
  outputs: basis.count,
});

/** Of the residual by mode on the valid signal, less the lamp's flat. */
export async function skyEquations(
  frames: AsyncIterable<{ pixels: Float32Array; residual: Float32Array }>,
  calibration: Calibration,
  { camera, mirror }: BenchDescription,
  engine: Engine,
): Promise<NormalEquations> {
  const { bundle, basis, sensor } = calibration;
  const { dark, validPixels: valid, reference } = sensor!;
  const values = Int32Array.from(validValues(bundle));
  const analyser = await engine.compile(
    defineProgram({ residual: [bundle.flat.length] }, ({ residual }) => ({
      lacking: new Modes(basis).analyse(residual),
    })),
  );
  const reader = await engine.compile(signalProgram(camera));
  async function* samples(): AsyncGenerator<Sample> {
    const input = new Float32Array(values.length);
    for await (const { pixels, residual } of frames) {
      const { signal } = await reader.run({ pixels, dark, valid });
      const { lacking } = await analyser.run({ residual });
      const weight = 1 / Math.sqrt(1 + dot(lacking, lacking) * (mirror.unitNm / USUAL_RESIDUAL_NM) ** 2);
      values.forEach((value, index) => (input[index] = weight * (signal[value] - reference[value])));
      yield { input, output: mixRows([lacking], [-weight]) };
    }
    await Promise.all([reader.release(), analyser.release()]);
  }
  return normalEquations(samples(), sizeOfRegression(calibration), engine);
}

/** [modes, signal], signed as the lamp's reconstructor is. It reads the lamp's flat as zero too. */
export function skyMatrix(parts: NormalEquations[], calibration: Calibration): Float32Array {
  const [values, { length }] = [validValues(calibration.bundle), calibration.sensor!.reference];
  const matrix = new Float32Array(calibration.basis.count * length);
  rowsOf(solveRidge(parts, sizeOfRegression(calibration), RIDGE), values.length).forEach((row, mode) =>
    values.forEach((value, index) => (matrix[mode * length + value] = row[index])),
  );
  return matrix;
}
