// From camera frames to observations (Eq. 1), as tensor programs for one frame.
import * as tf from '@tensorflow/tfjs';
import { calibratedCamera, type Calibration } from '../calibration/index.js';
import { chain, defineProgram, type Program, sizeOf } from '../compute/index.js';
import { type CameraDescription, signalProcessing } from '../hal/index.js';
import { type LearnedReconstructor, learnedResidual, type Sampling } from '../learning/index.js';
import { modalStages, Modes, projectionStages } from '../optics/index.js';
import { afterFlexure, sampledPupils } from './pupil-sampling.js';

type Linear = Program<'pixels', 'signal' | 'coefficients'>;

const linearPrograms = new WeakMap<Calibration, Map<string, Linear>>();

/** One program for each of a calibration's matrices, so that all who read by it share it. */
function linearProgram(calibration: Calibration, camera: CameraDescription, readsSky = false): Linear {
  const { basis, sensor, bundle } = calibration;
  const make = (): Linear =>
    defineProgram({ pixels: [sizeOf(camera.shape)] }, ({ pixels }) => {
      if (!sensor) return { signal: pixels, coefficients: new Modes(basis).analyse(pixels) };
      const processing = signalProcessing(calibratedCamera(camera, bundle));
      const measured = processing.read(tf.sub(pixels, tf.tensor(sensor.dark)), tf.tensor(sensor.validPixels));
      const signal = tf.sub(measured.signal, tf.tensor(sensor.reference));
      const rows = readsSky ? bundle.skyReconstructor!.subarray(0, sensor.reconstructor.length) : sensor.reconstructor;
      const matrix = tf.tensor(rows, [basis.count, signal.size]);
      return { signal, coefficients: tf.neg(tf.matMul(tf.reshape(signal, [1, -1]), matrix, false, true)) };
    });
  return linearPrograms
    .getOrInsertComputed(calibration, () => new Map())
    .getOrInsertComputed(JSON.stringify([camera, readsSky]), make);
}

/** The learned reconstructor's input. */
function planesOf(
  { signal, projected }: Record<'signal' | 'projected', tf.Tensor>,
  { basis, sensor, bundle }: Calibration,
  camera: CameraDescription,
  sampling: Sampling,
): tf.Tensor {
  const linear = afterFlexure(projected, sampling, bundle.registration);
  if (!sensor) return linear;
  const processing = signalProcessing(calibratedCamera(camera, bundle));
  return tf.concat([linear, sampledPupils(signal, processing, basis.actuatorsAcross, sampling)], 1);
}

/** For training: a learned reconstructor's input, and the observation by `learned` or else the linear one. */
export function sensingProgram(
  calibration: Calibration,
  camera: CameraDescription,
  sampling: Sampling,
  learned?: LearnedReconstructor,
): Program<'pixels', 'planes' | 'observation'> {
  const linear = linearProgram(calibration, camera, sampling.readsSky);
  return defineProgram(linear.inputs, (frame) => {
    const [modes, { signal, coefficients }] = [new Modes(calibration.basis), linear.run(frame)];
    const projected = modes.synthesise(coefficients);
    const planes = planesOf({ signal, projected }, calibration, camera, sampling);
    return { planes, observation: learned ? modes.project(learnedResidual(learned, planes)) : projected };
  });
}

export type ReconstructionOutput = 'observation' | 'coefficients';

/** An observation is signed so that adding it to the command would cancel the error. */
export function reconstructionProgram(
  calibration: Calibration,
  camera: CameraDescription,
  learned?: LearnedReconstructor,
): Program<'pixels', ReconstructionOutput> {
  const linear = linearProgram(calibration, camera, learned?.description.readsSky);
  const results = { observation: 'projected', coefficients: 'coefficients' };
  const { analysis, synthesis } = modalStages(calibration.basis);
  if (!learned) return chain([linear, synthesis], results);
  const signal = calibration.sensor ? [calibration.sensor.reference.length] : linear.inputs.pixels;
  const network = defineProgram({ signal, projected: analysis.inputs.image }, (sensed) => ({
    image: learnedResidual(learned, planesOf(sensed, calibration, camera, learned.description)),
  }));
  return chain([linear, synthesis, network, ...projectionStages(calibration.basis)], results);
}
