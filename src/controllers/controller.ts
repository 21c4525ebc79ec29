// A controller turns observations into actions. Every one runs on the loop's thread, behind the same guard.
import type { History } from './history.js';

/** A record's `controller` is an index into this list. */
export const CONTROLLERS = ['none', 'integrator', 'policy', 'expert', 'pokes'] as const;
export type ControllerName = (typeof CONTROLLERS)[number];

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
