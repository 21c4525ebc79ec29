// The live policy (Eq. 2), whichever network it is.
import {
  type Executable,
  type FrameEngine,
  type FrameEngineSettings,
  type FrameProgram,
  recordForFrames,
} from '../compute/index.js';
import { type Policy, policyPrograms } from '../learning/index.js';
import type { ModalBasis } from '../optics/index.js';
import { type Controller, defineController, type Observation } from './controller.js';
import type { History } from './history.js';
import { buildOnnx, loadOnnxPolicy, type OnnxBuild } from './onnx-model.js';

export const policy = defineController({ needsKnownDelay: true, create: (_, __, loop) => loop.livePolicy() });

export interface PolicyController extends Controller {
  /** Observations that it sees, with one action fewer. */
  readonly historyFrames: number;
  readonly executables: Pick<Executable, 'release'>[];
  act(observed: Pick<Observation, 'observation'>): Promise<Float32Array>;
  prepareNext(history: History): Promise<void>;
}

/** Plain data, so that it can cross threads. */
export type NetworkBuild = { leak: number; history: number } & (
  | {
      recall: FrameProgram<'pastObservations' | 'pastActions', 'memory'>;
      act: FrameProgram<'observation' | 'memory', 'action'>;
    }
  | OnnxBuild
);

export function buildNetwork(network: Policy, basis: ModalBasis, engine: FrameEngineSettings): NetworkBuild {
  const { leak, history } = network.description;
  if ('model' in network) return { leak, history, ...buildOnnx(network, basis, engine) };
  const { recall, act } = policyPrograms(network, basis);
  return { leak, history, recall: recordForFrames(recall, engine), act: recordForFrames(act, engine) };
}

export async function loadNetwork(build: NetworkBuild, engine: Pick<FrameEngine, 'load'>): Promise<PolicyController> {
  const common = { name: 'policy', isPolicy: true, seeksLock: true, leak: build.leak, historyFrames: build.history };
  if ('model' in build) return { ...common, ...(await loadOnnxPolicy(build, engine)) };
  const [recall, head] = [await engine.load(build.recall), await engine.load(build.act)];
  // The history's share of the first layer, which is summed before the frame comes.
  let memory: Float32Array = new Float32Array();
  return {
    ...common,
    executables: [recall, head],
    act: async ({ observation }) => (await head.run({ observation, memory })).action,
    async prepareNext(history) {
      ({ memory } = await recall.run(history.newest(build.history - 1)));
    },
  };
}
