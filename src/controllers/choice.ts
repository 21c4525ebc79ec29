// What the rest of the product reads from the registry.
import type { Calibration } from '../calibration/index.js';
import { type Executable, mapValues, type Program } from '../compute/index.js';
import { InputError } from '../errors.js';
import type { Controller, ControllerKind, LoopParts } from './controller.js';
import type { integratorSettings } from './integrator.js';
import type { predictorSettings } from './predictor.js';
import * as registry from './registry.js';

type Kinds = typeof registry;
type SettingsOf<Kind> = Kind extends ControllerKind<infer Settings, infer _> ? Settings : never;

/**
 * A controller with its settings. One that is no policy sees through the live policy's reconstructor if that is `learned`.
 * `seeksLock` gives that to one which does not ask for it.
 */
export type Choice = {
  [Name in keyof Kinds]: {
    name: Name;
    reconstructor?: 'linear' | 'learned';
    seeksLock?: true;
  } & (undefined extends SettingsOf<Kinds[Name]> ? { settings?: undefined } : { settings: SettingsOf<Kinds[Name]> });
}[keyof Kinds];

/** By controller, and then by the name that it gave each. */
export type ControllerPrograms<Form> = Record<string, Record<string, Form>>;

const kinds = { ...registry } as unknown as Record<string, ControllerKind<unknown, Record<string, Program>>>;
const namesOf = (isWanted: (kind: (typeof kinds)[string]) => unknown): string[] =>
  Object.keys(kinds)
    .filter((name) => isWanted(kinds[name]))
    .sort();

/** A record's `controller` is an index into this list. */
export const CONTROLLERS = ['none', ...namesOf(() => true)];

/** Those that an operator or an experiment can close the loop with. */
export const SELECTABLE = namesOf(({ isScripted }) => !isScripted);

/** Sections of the configuration. Only these are read by name elsewhere. */
export const controllerSettings = Object.fromEntries(
  namesOf(({ settings }) => settings).map((name) => [name, kinds[name].settings]),
) as { integrator: typeof integratorSettings; predictor: typeof predictorSettings };

export function requireSelectable(name: string, names = SELECTABLE): void {
  if (!names.includes(name))
    throw new InputError(`there is no controller ${JSON.stringify(name)}; choose from ${names.join(', ')}`);
}

export const needsKnownDelay = (name: string): boolean => kinds[name]?.needsKnownDelay === true;

/** With its own section of `config`. */
export function choiceFrom(config: object, name: string, reconstructor: Choice['reconstructor']): Choice {
  requireSelectable(name);
  return { name, settings: kinds[name].settings && Reflect.get(config, name), reconstructor } as Choice;
}

export const controllerPrograms = (calibration: Calibration): ControllerPrograms<Program> =>
  mapValues(kinds, (kind) => kind.programs?.(calibration) ?? {});

export function createController(
  { name, settings, seeksLock }: Choice,
  programs: ControllerPrograms<Executable> | undefined,
  loop: LoopParts,
): Controller {
  if (!programs && kinds[name].programs) throw new Error('the bench is not calibrated');
  return Object.assign(
    kinds[name].create(settings, programs?.[name] ?? {}, loop),
    { name },
    seeksLock && { seeksLock },
  );
}
