// Everything that turns observations into actions. All of them run on the loop's thread, behind the same guard.
import * as tf from '@tensorflow/tfjs';
import { defineProgram, type Executable, type Program } from '../compute/index.js';
import { type ModalBasis, Modes } from '../optics/index.js';
import type { History } from './history.js';
import type { ControllerName } from './records.js';
import { type IntegratorSettings, MAX_GAIN } from './settings.js';

export interface Observation {
  /** On the actuator grid. */
  observation: Float32Array;
  /** The same, by mode. */
  coefficients: Float32Array;
}

export interface Controller {
  readonly name: ControllerName;
  readonly leak: number;
  act(observed: Observation): Float32Array | Promise<Float32Array>;
  /** Work that does not need the next frame, done after the command has gone. */
  prepareNext?(history: History): Promise<void>;
}

export type IntegratorInput = 'coefficients' | 'gains';

export function integratorProgram(basis: ModalBasis): Program<IntegratorInput, 'action'> {
  return defineProgram({ coefficients: [1, basis.count], gains: [1, basis.count] }, ({ coefficients, gains }) => ({
    action: new Modes(basis).synthesise(tf.mul(coefficients, gains)),
  }));
}

export function modeGains({ gain, modeShare, modalGains }: IntegratorSettings, modes: number): Float32Array {
  return Float32Array.from({ length: modes }, (_, mode) =>
    mode < modeShare * modes ? Math.min(MAX_GAIN, gain * (modalGains.at(mode) ?? 1)) : 0,
  );
}

export function integrator(
  step: Executable<IntegratorInput, 'action'>,
  modes: number,
  settings: IntegratorSettings,
): Controller {
  const gains = modeGains(settings, modes);
  return {
    name: 'integrator',
    leak: settings.leak,
    act: async ({ coefficients }) => (await step.run({ coefficients, gains })).action,
  };
}

export class PolicyController implements Controller {
  readonly name = 'policy';
  private memory: Float32Array = new Float32Array();

  constructor(
    readonly leak: number,
    readonly historyFrames: number,
    private readonly recall: Executable<'pastObservations' | 'pastActions', 'memory'>,
    private readonly head: Executable<'observation' | 'memory', 'action'>,
  ) {}

  async act({ observation }: Pick<Observation, 'observation'>): Promise<Float32Array> {
    return (await this.head.run({ observation, memory: this.memory })).action;
  }

  async prepareNext(history: History): Promise<void> {
    this.memory = (await this.recall.run(history.newest(this.historyFrames - 1))).memory;
  }

  get executables(): Pick<Executable, 'release'>[] {
    return [this.recall, this.head];
  }
}

/** Eq. 7 and 9. It needs no sensor: `turbulence` gives what the mirror itself played in this exposure. */
export function expert(
  gain: number,
  leak: number,
  turbulence: () => Float32Array,
  correction: Float32Array,
): Controller {
  const action = new Float32Array(correction.length);
  return {
    name: 'expert',
    leak,
    act() {
      const seen = turbulence();
      for (let cell = 0; cell < action.length; cell++) action[cell] = -gain * (seen[cell] + correction[cell]);
      return action;
    },
  };
}

/** Holds each shape for `framesEach` frames that the loop handled, so that a missed frame loses no poke. */
export function pokes(shapes: Float32Array[], framesEach: number): Controller {
  let handled = 0;
  return { name: 'pokes', leak: 0, act: () => shapes[Math.floor(handled++ / framesEach)] };
}
