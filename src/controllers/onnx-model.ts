// A user's own network as a policy. Its action is limited and projected on the controlled modes, as ours is.
import * as tf from '@tensorflow/tfjs';
import {
  asFrameProgram,
  chain,
  defineProgram,
  type FrameEngine,
  type FrameEngineSettings,
  type FrameProgram,
  recordForFrames,
  zerosFor,
} from '../compute/index.js';
import { InputError } from '../errors.js';
import { type OnnxPolicy, onnxSignature, PAST_INPUTS } from '../learning/index.js';
import { type ModalBasis, projectionStages } from '../optics/index.js';
import type { PolicyController } from './policy.js';

export interface OnnxBuild {
  model: FrameProgram;
  projection: FrameProgram<'raw', 'action'>;
}

export function buildOnnx(
  { model, description }: OnnxPolicy,
  basis: ModalBasis,
  engine: FrameEngineSettings,
): OnnxBuild {
  if (engine.name === 'tensorflow')
    throw new InputError('an ONNX policy needs the cpu, cuda or webgpu engine, not tensorflow');
  const { inputs, outputs } = onnxSignature(model, basis.actuatorsAcross);
  const { actionLimit: limit } = description;
  const limiter = defineProgram({ raw: outputs.action }, ({ raw }) => ({
    image: limit ? tf.clipByValue(raw, -limit, limit) : raw,
  }));
  return {
    model: asFrameProgram({ body: model, inputs, outputs }),
    projection: recordForFrames(chain([limiter, ...projectionStages(basis)], { action: 'projected' }), engine),
  };
}

export async function loadOnnxPolicy(
  build: OnnxBuild,
  engine: Pick<FrameEngine, 'load'>,
): Promise<Pick<PolicyController, 'executables' | 'act' | 'prepareNext' | 'restart'>> {
  const [model, projection] = [await engine.load(build.model), await engine.load(build.projection)];
  const shapes = build.model.inputs;
  const state = Object.keys(build.model.results).filter((name) => name !== 'action');
  const pasts = PAST_INPUTS.filter((name) => name in shapes);
  const inputs = zerosFor(shapes);
  return {
    executables: [model, projection],
    async act({ observation }) {
      inputs.observation = observation;
      const results = await model.run(inputs);
      for (const name of state) inputs[name].set(results[name]);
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
