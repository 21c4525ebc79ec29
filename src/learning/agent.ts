// The policy and the dynamics ensemble, with their optimisers, and one gradient step of each.
import type { Engine, Program, Executable, Random } from '../compute/index.js';
import type { LearnedReconstructor } from './learned-reconstructor.js';
import { dynamicsArchitecture, dynamicsStep, imitationStep, policyStep } from './losses.js';
import { initialWeights } from './network.js';
import type { Task } from './objective.js';
import { descend, trainable, type Trainable } from './optimiser.js';
import { type Policy, policyArchitecture, type PolicyDescription } from './policy.js';
import type { Batch } from './replay.js';

/** All that is learned. With the warm-up buffer, it is enough to carry on training. */
export interface AgentState {
  description: PolicyDescription;
  reconstructor?: LearnedReconstructor;
  policy: Trainable;
  dynamics: Trainable[];
}

export function policyOf({ description, policy, reconstructor }: AgentState): Policy {
  return { description, weights: policy.weights, reconstructor };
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
  private readonly dynamicsStep;
  private readonly policyStep;
  private readonly imitationStep;

  constructor(
    readonly state: AgentState,
    task: Task,
    private readonly engine: Engine,
  ) {
    this.dynamicsStep = this.lazily(dynamicsStep(state.description, task));
    this.policyStep = this.lazily(
      policyStep(state.description, { ...task, settings: { ...task.settings, ensemble: state.dynamics.length } }),
    );
    this.imitationStep = this.lazily(imitationStep(state.description, task));
  }

  /** Each member sees a batch of its own. Returns their mean loss. */
  async fitDynamics(draw: () => Batch, learningRate: number): Promise<number> {
    const step = await this.dynamicsStep();
    let total = 0;
    for (const member of this.state.dynamics) total += await descend(member, step, draw(), learningRate);
    return total / this.state.dynamics.length;
  }

  async improvePolicy(draw: () => Batch, learningRate: number): Promise<number> {
    const { dynamics, policy } = this.state;
    const ensemble = new Float32Array(dynamics.length * dynamics[0].weights.length);
    dynamics.forEach(({ weights }, member) => ensemble.set(weights, member * weights.length));
    return descend(policy, await this.policyStep(), { ...draw(), ensemble }, learningRate);
  }

  async imitate(draw: () => Batch, learningRate: number): Promise<number> {
    return descend(this.state.policy, await this.imitationStep(), draw(), learningRate);
  }

  /** How far these weights would be from the best actions in hindsight. It owes nothing to the dynamics models. */
  async hindsightLoss(weights: Float32Array, batch: Batch): Promise<number> {
    return descend(trainable(weights), await this.imitationStep(), batch, 0);
  }

  private lazily<In extends string, Out extends string>(program: Program<In, Out>): () => Promise<Executable<In, Out>> {
    let executable: Promise<Executable<In, Out>> | undefined;
    return () => (executable ??= this.engine.compile(program));
  }
}
