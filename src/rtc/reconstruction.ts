// From camera frames to observations (Eq. 1), as tensor programs for one frame.
import * as tf from '@tensorflow/tfjs';
import { calibratedCamera, type Calibration } from '../calibration/index.js';
import { defineProgram, type Program } from '../compute/index.js';
import { type CameraDescription, signalProcessing } from '../hal/index.js';
import { type LearnedReconstructor, learnedResidual, type Sampling } from '../learning/index.js';
import { Modes } from '../optics/index.js';
import { afterFlexure, sampledPupils } from './pupil-sampling.js';

interface Sensed {
  /** The linear reconstruction, [1, modes]. */
  coefficients: tf.Tensor;
  /** The learned reconstructor's input. */
  planes: tf.Tensor;
}

function sense(
  pixels: tf.Tensor,
  { basis, sensor, bundle }: Calibration,
  camera: CameraDescription,
  modes: Modes,
  sampling: Sampling = {},
): Sensed {
  if (!sensor) {
    const coefficients = modes.analyse(pixels);
    return { coefficients, planes: afterFlexure(modes.synthesise(coefficients), sampling, bundle.registration) };
  }
  const processing = signalProcessing(calibratedCamera(camera, bundle));
  const read = processing.read(tf.sub(pixels, tf.tensor(sensor.dark)), tf.tensor(sensor.validPixels));
  const signal = tf.sub(read.signal, tf.tensor(sensor.reference));
  const rows = sampling.readsSky
    ? bundle.skyReconstructor!.subarray(0, sensor.reconstructor.length)
    : sensor.reconstructor;
  const matrix = tf.tensor(
    rows.map((value) => -value),
    [basis.count, signal.size],
  );
  const coefficients = tf.matMul(tf.reshape(signal, [1, -1]), matrix, false, true);
  const images = sampledPupils(signal, processing, basis.actuatorsAcross, sampling);
  return {
    coefficients,
    planes: tf.concat([afterFlexure(modes.synthesise(coefficients), sampling, bundle.registration), images], 1),
  };
}

const frameShape = ({ shape }: CameraDescription): { pixels: number[] } => ({ pixels: [shape[0] * shape[1]] });

/** For training: a learned reconstructor's input, and the observation by `learned` or else the linear one. */
export function sensingProgram(
  calibration: Calibration,
  camera: CameraDescription,
  sampling: Sampling,
  learned?: LearnedReconstructor,
): Program<'pixels', 'planes' | 'observation'> {
  return defineProgram(frameShape(camera), ({ pixels }) => {
    const modes = new Modes(calibration.basis);
    const { planes, coefficients } = sense(pixels, calibration, camera, modes, sampling);
    return {
      planes,
      observation: learned ? modes.project(learnedResidual(learned, planes)) : modes.synthesise(coefficients),
    };
  });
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
    const linear = sense(pixels, calibration, camera, modes, learned?.description);
    const coefficients = learned ? modes.analyse(learnedResidual(learned, linear.planes)) : linear.coefficients;
    return { observation: modes.synthesise(coefficients), coefficients };
  });
}
