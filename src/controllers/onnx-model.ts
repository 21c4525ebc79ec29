// A user's own network as a policy. Its action is limited and projected on the controlled modes, as ours is.
import * as tf from '@tensorflow/tfjs';
import {
  defineProgram,
  type Engine,
  type EngineName,
  mapValues,
  record,
  type RecordedProgram,
  sizeOf,
} from '../compute/index.js';
import { InputError } from '../errors.js';
import { cellsOf, type OnnxPolicy, onnxSignature, PAST_INPUTS } from '../learning/index.js';
import { type ModalBasis, projectOne } from '../optics/index.js';
import type { PolicyController } from './policy.js';

export interface OnnxBuild {
  model: RecordedProgram;
  projection: RecordedProgram<'raw', 'action'>;
}

export function buildOnnx({ model, description }: OnnxPolicy, basis: ModalBasis, engine: EngineName): OnnxBuild {
  if (engine === 'tensorflow')
    throw new InputError('an ONNX policy needs the cpu, cuda or webgpu engine, not tensorflow');
  const { inputs, outputs } = onnxSignature(model, basis.actuatorsAcross);
  const { actionLimit: limit, binding } = description;
  const projection = defineProgram({ raw: outputs.action }, ({ raw }) => ({
    action: projectOne(limit ? tf.clipByValue(raw, -limit, limit) : raw, basis, cellsOf(binding)),
  }));
  return { model: { body: model, inputs, outputs }, projection: record(projection, engine) };
}

export async function loadOnnxPolicy(
  build: OnnxBuild,
  engine: Pick<Engine, 'load'>,
): Promise<Pick<PolicyController, 'executables' | 'act' | 'prepareNext' | 'restart'>> {
  const [model, projection] = [await engine.load(build.model), await engine.load(build.projection)];
  const shapes = build.model.inputs;
  const state = Object.keys(build.model.outputs).filter((name) => name !== 'action');
  const pasts = PAST_INPUTS.filter((name) => name in shapes);
  const inputs = mapValues(shapes, (shape): Float32Array => new Float32Array(sizeOf(shape)));
  return {
    executables: [model, projection],
    async act({ observation }) {
      inputs.observation = observation;
      const results = await model.run(inputs);
      for (const name of state) inputs[name] = results[name];
      // The limit might otherwise turn an infinity into a sound step.
      const raw = results.action;
      return raw.every(Number.isFinite) ? (await projection.run({ raw })).action : raw;
    },
    async prepareNext(history) {
      for (const name of pasts) inputs[name] = history.newest(shapes[name][1])[name];
    },
    restart() {
      for (const name of state) inputs[name].fill(0);
    },
  };
}
