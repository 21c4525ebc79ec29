// From camera frames to observations (Eq. 1), as tensor programs for one frame.
import * as tf from '@tensorflow/tfjs';
import { defineProgram, matrixOf, type Program, toFloat32 } from '../compute/index.js';
import { type CameraDescription, signalProcessing, type SignalProcessing } from '../hal/index.js';
import { type LearnedReconstructor, learnedResidual } from '../learning/index.js';
import { Modes } from '../optics/index.js';
import type { Calibration } from './calibration.js';

/** Each pupil image, interpolated at the actuators: [1, pupils, across, across]. */
function pupilImages(signal: tf.Tensor, { shape, pupils }: SignalProcessing, across: number): tf.Tensor {
  const samplers = (axis: 'y' | 'x', pixels: number) =>
    matrixOf(pupils.length * across, pixels, (row, pixel) => {
      const pupil = pupils[Math.floor(row / across)];
      const position = pupil[axis] + ((row % across) / (across - 1) - 0.5) * pupil.diameter;
      // As wide as a pitch where pixels are finer than that, so that none is passed over.
      const reach = Math.max(1, pupil.diameter / (across - 1));
      return Math.max(0, 1 - Math.abs(pixel - position) / reach) / reach;
    });
  const [height, width] = shape;
  const rows = tf.tensor(toFloat32(samplers('y', height)), [pupils.length * across, height]);
  const columns = tf.transpose(tf.tensor(toFloat32(samplers('x', width)), [pupils.length, across, width]), [0, 2, 1]);
  const strips = tf.reshape(tf.matMul(rows, tf.reshape(signal, shape)), [pupils.length, across, width]);
  return tf.reshape(tf.matMul(strips, columns), [1, pupils.length, across, across]);
}

interface Sensed {
  /** The linear reconstruction, [1, modes]. */
  coefficients: tf.Tensor;
  /** The learned reconstructor's input. */
  planes: tf.Tensor;
}

function sense(pixels: tf.Tensor, { basis, sensor }: Calibration, camera: CameraDescription, modes: Modes): Sensed {
  if (!sensor) {
    const coefficients = modes.analyse(pixels);
    return { coefficients, planes: modes.synthesise(coefficients) };
  }
  const processing = signalProcessing(camera);
  const read = processing.read(tf.sub(pixels, tf.tensor(sensor.dark)), tf.tensor(sensor.validPixels));
  const signal = tf.sub(read.signal, tf.tensor(sensor.reference));
  const matrix = tf.tensor(
    sensor.reconstructor.map((value) => -value),
    [basis.count, signal.size],
  );
  const coefficients = tf.matMul(tf.reshape(signal, [1, -1]), matrix, false, true);
  const planes = tf.concat([modes.synthesise(coefficients), pupilImages(signal, processing, basis.actuatorsAcross)], 1);
  return { coefficients, planes };
}

const frameShape = ({ shape }: CameraDescription): { pixels: number[] } => ({ pixels: [shape[0] * shape[1]] });

export function sensingProgram(calibration: Calibration, camera: CameraDescription): Program<'pixels', 'planes'> {
  return defineProgram(frameShape(camera), ({ pixels }) => ({
    planes: sense(pixels, calibration, camera, new Modes(calibration.basis)).planes,
  }));
}

export type ReconstructionOutput = 'observation' | 'coefficients';

/** An observation is signed so that adding it to the command would cancel the error. */
export function reconstructionProgram(
  calibration: Calibration,
  camera: CameraDescription,
  learned?: LearnedReconstructor,
): Program<'pixels', ReconstructionOutput> {
  return defineProgram(frameShape(camera), ({ pixels }) => {
    const modes = new Modes(calibration.basis);
    const linear = sense(pixels, calibration, camera, modes);
    const coefficients = learned ? modes.analyse(learnedResidual(learned, linear.planes)) : linear.coefficients;
    return { observation: modes.synthesise(coefficients), coefficients };
  });
}
