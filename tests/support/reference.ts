import { readFileSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs';
import { defineProgram, Engine } from '../../src/compute/index.js';
import { readFits } from '../../src/formats/index.js';

const read = (name: string) => readFits(readFileSync(new URL(`../reference/${name}.fits`, import.meta.url)))[0];

export const referencePupil = read('pupil').data;

export function referenceFrames(name: string): Float32Array[] {
  const {
    shape: [count],
    data,
  } = read(name);
  const size = data.length / count;
  return Array.from({ length: count }, (_, index) => data.slice(index * size, (index + 1) * size));
}

export async function forEachWavefront(
  optics: (pathNm: tf.Tensor, pupil: tf.Tensor) => tf.Tensor,
): Promise<Float32Array[]> {
  const program = defineProgram({ pathNm: [64, 64] }, ({ pathNm }) => ({
    result: optics(pathNm, tf.tensor(referencePupil, [64, 64])),
  }));
  const executable = await new Engine().compile(program);
  return Promise.all(referenceFrames('opd').map(async (pathNm) => (await executable.run({ pathNm })).result));
}
