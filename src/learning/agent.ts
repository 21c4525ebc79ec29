// The policy and the dynamics ensemble, with their optimisers, and one gradient step of each.
import { type Engine, joinRows, type Random } from '../compute/index.js';
import type { LearnedReconstructor } from './learned-reconstructor.js';
import { dynamicsArchitecture, dynamicsGradient, imitationGradient, policyGradient } from './losses.js';
import { initialWeights } from './network.js';
import type { Task } from './objective.js';
import { Optimiser, trainable, type Trainable } from './optimiser.js';
import { type ConvolutionalPolicy, policyArchitecture, type PolicyDescription } from './policy.js';
import type { Batch } from './replay.js';
import type { WarmUpArrays } from './warm-up-buffer.js';

/** All that is learned. With the warm-up buffer, it is enough to carry on training. */
export interface AgentState {
  description: PolicyDescription;
  reconstructor?: LearnedReconstructor;
  /** Of an imported policy that brought its own. */
  projection?: Float32Array;
  policy: Trainable;
  dynamics: Trainable[];
}

export function policyOf({ description, policy, reconstructor, projection }: AgentState): ConvolutionalPolicy {
  return { description, weights: policy.weights, reconstructor, projection };
}

export function untrainedAgent(description: PolicyDescription, ensemble: number, random: Random): AgentState {
  return {
    description,
    policy: trainable(initialWeights(policyArchitecture(description), random)),
    dynamics: Array.from({ length: ensemble }, () =>
      trainable(initialWeights(dynamicsArchitecture(description), random)),
    ),
  };
}

export class Agent {
  private readonly dynamics;
  private readonly rollOut;
  private readonly imitation;

  constructor(
    readonly state: AgentState,
    task: Task,
    engine: Engine,
  ) {
    const { description } = state;
    const own = { ...task, settings: { ...task.settings, ensemble: state.dynamics.length } };
    this.dynamics = new Optimiser(engine, own, description, (piece) => dynamicsGradient(description, piece));
    this.rollOut = new Optimiser(engine, own, description, (piece) => policyGradient(description, piece));
    this.imitation = new Optimiser(engine, own, description, (piece) => imitationGradient(description, piece));
  }

  /** Each member sees a batch of its own. Returns their mean loss. */
  async fitDynamics(draw: () => Batch, learningRate: number): Promise<number> {
    let total = 0;
    for (const member of this.state.dynamics) total += await this.dynamics.descend(member, draw(), learningRate);
    return total / this.state.dynamics.length;
  }

  improvePolicy(draw: () => Batch, learningRate: number): Promise<number> {
    const { dynamics, policy } = this.state;
    return this.rollOut.descend(
      policy,
      { ...draw(), ensemble: joinRows(dynamics.map(({ weights }) => weights)) },
      learningRate,
    );
  }

  imitate(draw: () => Batch, learningRate: number): Promise<number> {
    return this.imitation.descend(this.state.policy, draw(), learningRate);
  }

  /** How far these weights would be from the best actions in hindsight. It owes nothing to the dynamics models. */
  async hindsightLoss(weights: Float32Array, batch: Batch): Promise<number> {
    return (await this.imitation.differentiate(weights, batch)).loss;
  }
}

/** What pre-training leaves: all that Algorithm 2 starts from. */
export interface Pretrained {
  state: AgentState;
  warmUp: WarmUpArrays;
}
