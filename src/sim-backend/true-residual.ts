// The command that would best cancel a wavefront, on the simulated mirror as it really is.
import * as tf from '@tensorflow/tfjs';
import {
  defineProgram,
  type Engine,
  Matrix,
  rowsOf,
  solveSymmetric,
  timesTransposed,
  toFloat32,
} from '../compute/index.js';
import { type ModalBasis, Modes } from '../optics/index.js';
import type { LightPath } from './light-path.js';

// Keeps a mode that the mirror hardly makes within the pupil from being asked for without bound.
const RIDGE = 1e-4;

/** Each actuator's overlap with a wavefront, over the pupil and without piston: the mirror's transpose. */
function overlapsWith(light: LightPath, pathNm: tf.Tensor): tf.Tensor {
  const { transmission, area } = light.pupil;
  const weights = tf.div(tf.tensor(transmission, pathNm.shape), area);
  const weighted = tf.mul(tf.sub(pathNm, tf.sum(tf.mul(pathNm, weights))), weights);
  const transposed = tf.grad((command: tf.Tensor) => light.mirror(command));
  return tf.reshape(transposed(tf.zeros([...light.shapes.command]), weighted), [1, -1]);
}

/** For use inside a program: from a path in nm to an observation, made of these modes. */
export async function trueResidual(
  light: LightPath,
  basis: ModalBasis,
  unitNm: number,
  engine: Engine,
): Promise<(pathNm: tf.Tensor) => tf.Tensor> {
  const cells = basis.actuatorsAcross ** 2;
  // Pokes of 1 nm, which any mirror makes linearly.
  const poking = await engine.compile(
    defineProgram({ command: light.shapes.command }, ({ command }) => ({
      overlaps: tf.mul(overlapsWith(light, light.mirror(tf.div(command, unitNm))), unitNm),
    })),
  );
  const [commands, overlaps] = [rowsOf(basis.commands, cells), [] as Float32Array[]];
  for (const command of commands) overlaps.push((await poking.run({ command })).overlaps);
  await poking.release();
  const modes = new Matrix(commands);
  const gram = timesTransposed(modes, new Matrix(overlaps));
  const ridge = Matrix.eye(basis.count).mul((RIDGE * gram.trace()) / basis.count);
  const cancelling = toFloat32(solveSymmetric(gram.add(ridge), modes.transpose()).neg());
  return (pathNm) =>
    new Modes(basis).synthesise(tf.matMul(overlapsWith(light, pathNm), tf.tensor(cancelling, [cells, basis.count])));
}
