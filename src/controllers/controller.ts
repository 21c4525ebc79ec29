// A controller turns observations into actions. Every one runs on the loop's thread, behind the same guard.
import type { z } from 'zod';
import type { Calibration } from '../calibration/index.js';
import type { Executable, Program } from '../compute/index.js';
import type { BenchDescription } from '../hal/index.js';
import type { History } from './history.js';

export interface Observation {
  /** On the actuator grid. */
  observation: Float32Array;
  /** The same, by mode. */
  coefficients: Float32Array;
}

export interface Controller {
  readonly name: string;
  /** The share of the last command that is kept when the action is added (Eq. 3). */
  readonly leak: number;
  /** A policy has its own reconstructor, and is tried and dithered. */
  readonly isPolicy?: boolean;
  /** It learns to give back what the leak takes, so the loop must not. */
  readonly makesUpForLeak?: boolean;
  /** If it loses lock, the loop relaxes the mirror and closes again. */
  readonly seeksLock?: boolean;
  /** It reads no sensor, so it needs neither light nor a calibration, and may move any actuator. */
  readonly isOpenLoop?: boolean;
  act(observed: Observation): Float32Array | Promise<Float32Array>;
  /** Work that does not need the next frame, done after the command has gone. */
  prepareNext?(history: History): Promise<void>;
  /** It is about to take over the mirror, and must forget any earlier time that it had it. */
  restart?(): void;
  /** It has lost lock again and again, and what it has learned may be the cause. */
  startOver?(): void;
}

export type Loaded<Programs> = {
  [Name in keyof Programs]: Programs[Name] extends Program<infer In, infer Out> ? Executable<In, Out> : never;
};

/** What the loop offers to a controller. */
export interface LoopParts {
  bench: BenchDescription;
  /** How many the calibration controls. */
  modes: number;
  /** The sum of the actions so far. The loop keeps it up. */
  correction: Float32Array;
  /** What a script had the mirror play so many frames ago. */
  turbulence(framesAgo: number): Float32Array;
  livePolicy(): Controller;
  /** What `make` gave this controller before, if the loop has stayed closed since: through new settings, or another's turn. */
  kept<State>(make: () => State): State;
}

export interface ControllerKind<Settings, Programs> {
  /** Becomes the section of the configuration that has the controller's name, and can be changed while it drives. */
  settings?: z.ZodType<Settings>;
  /** Only a procedure may choose it. */
  isScripted?: boolean;
  /** It is refused unless the measured delay is `bench.delayFrames`. */
  needsKnownDelay?: boolean;
  /** Recorded once for each calibration, away from the loop's thread. */
  programs?(calibration: Calibration): Programs;
  /** Runs between two frames, so it must be quick. */
  create(settings: Settings, programs: Loaded<Programs>, loop: LoopParts): Omit<Controller, 'name'>;
}

export const defineController = <
  Settings = undefined,
  Programs extends Record<string, Program> = Record<string, never>,
>(
  kind: ControllerKind<Settings, Programs>,
): ControllerKind<Settings, Programs> => kind;
