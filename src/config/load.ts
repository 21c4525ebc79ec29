// Composes a preset, a file and single settings into one checked configuration.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { deepmergeCustom } from 'deepmerge-ts';
import { distance } from 'fastest-levenshtein';
import { parse, TomlError } from 'smol-toml';
import { z } from 'zod';
import { InputError, reasonOf } from '../errors.js';
import {
  ERROR_PATHS,
  lampPupil,
  readInfluence,
  recordedVibration,
  staticError,
  telescopePupil,
} from '../sim-backend/index.js';
import { readActuators } from './actuator-file.js';
import { configProblem } from './problems.js';
import { type Config, configSchema } from './schema.js';

const PRESETS = fileURLToPath(new URL('../../presets/', import.meta.url));

const MAX_TOML_MIB = 1;
const MAP_FILES = [
  'simulator.pupilFile',
  'simulator.influenceFile',
  'simulator.vibrationFile',
  ...ERROR_PATHS.map((path) => `simulator.errors.${path}File`),
];
const PATHS = ['mirror.actuatorFile', 'calibration.basisFile', 'hardware.module', 'hardware.directory', ...MAP_FILES];

type Table = Record<string, unknown>;

export interface ConfigSources {
  preset?: string;
  /** A TOML file. */
  config?: string;
  /** Each is `path.to.key=VALUE`. */
  set?: string[];
}

export interface SettingInfo {
  key: string;
  schema: z.core.JSONSchema.JSONSchema;
}

/** Every setting, by its dotted key. */
export function listSettings(schema = z.toJSONSchema(configSchema), prefix = ''): SettingInfo[] {
  return Object.entries(schema.properties ?? {}).flatMap(([name, child]) => {
    const setting = child as typeof schema;
    return setting.properties ? listSettings(setting, `${prefix}${name}.`) : [{ key: prefix + name, schema: setting }];
  });
}

const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);

const mergeAll = deepmergeCustom({ mergeArrays: false });
const merge = (base: Table, over: Table): Table => mergeAll(base, over);

function readToml(path: string): Table {
  try {
    if (statSync(path).size > MAX_TOML_MIB * 2 ** 20) throw new Error(`it is over the limit of ${MAX_TOML_MIB} MiB`);
    return parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)));
  } catch (error) {
    if (error instanceof TomlError) {
      const quoted = error.codeblock.split('\n').find((line) => line.trimStart().startsWith(`${error.line}:`));
      throw new InputError(
        `${path}, line ${error.line}: ${error.message.split('\n')[0]}, in ${JSON.stringify(quoted?.replace(/^\s*\d+:\s*/, '') ?? '')}`,
      );
    }
    throw new InputError(
      `cannot read ${path}: ${error instanceof TypeError ? 'it is not UTF-8 text' : reasonOf(error)}`,
    );
  }
}

function readPreset(name: string): Table {
  const names = readdirSync(PRESETS).flatMap((file) => (file.endsWith('.toml') ? basename(file, '.toml') : []));
  if (!names.includes(name)) throw new InputError(`there is no preset "${name}"; choose from ${names.join(', ')}`);
  const { extends: parent, ...own } = readToml(`${PRESETS}${name}.toml`);
  return typeof parent === 'string' ? merge(readPreset(parent), own) : own;
}

function withPathsFrom(folder: string, settings: Table): Table {
  const resolved = PATHS.flatMap((key): Table[] => {
    const path = key.split('.').reduce<unknown>((table, name) => (isTable(table) ? table[name] : undefined), settings);
    return typeof path === 'string' && path ? [nested(key, resolve(folder, path))] : [];
  });
  return resolved.reduce(merge, settings);
}

/** A value is TOML, except that a word needs no quotes. */
function parseValue(text: string): unknown {
  try {
    return parse(`value = ${text.replace(/^(-?)\./, '$10.')}`).value;
  } catch {
    return text;
  }
}

function parseAssignment(assignment: string): Table {
  const match = /^([^=]+)=(.*)$/s.exec(assignment);
  if (!match) throw new InputError(`--set needs path.to.key=VALUE, not ${JSON.stringify(assignment)}`);
  return nested(match[1].trim(), parseValue(match[2].trim()));
}

export const nested = (key: string, value: unknown): Table =>
  key.split('.').reduceRight((inner, name) => ({ [name]: inner }), value) as Table;

/** A key is near if it is misspelt, or if it is right but under the wrong section. */
export function nearestKey(wrong: string): string {
  const leaf = (key: string): string => key.slice(key.lastIndexOf('.') + 1);
  const remoteness = (key: string): number => {
    const [given, valid] = [wrong.toLowerCase(), key.toLowerCase()];
    return distance(given, valid) + 5 * distance(leaf(given), leaf(valid));
  };
  return listSettings()
    .map(({ key }) => key)
    .reduce((best, key) => (remoteness(key) < remoteness(best) ? key : best));
}

function explain(issue: z.core.$ZodIssue): string {
  const path = issue.path.map(String);
  if (issue.code !== 'unrecognized_keys') {
    return `${path.join('.')} is ${issue.input === undefined ? 'missing' : inspectValue(issue.input)}: ${issue.message}`;
  }
  // A misspelt section is best matched together with a key inside it.
  let value: unknown = issue.input;
  for (
    let key: string | undefined = issue.keys[0];
    key !== undefined;
    key = isTable(value) ? Object.keys(value).at(0) : undefined
  ) {
    path.push(key);
    value = (value as Table)[key];
  }
  return `unknown setting ${JSON.stringify(path.join('.'))}; the nearest is ${nearestKey(path.join('.'))}`;
}

const inspectValue = (value: unknown): string => (typeof value === 'number' ? String(value) : JSON.stringify(value));

/** The same configuration with some settings changed, checked again. */
export function withSettings(base: object, ...changes: object[]): Config {
  const composed = (changes as Table[]).reduce(merge, base as Table);
  const parsed = configSchema.safeParse(composed, { reportInput: true });
  if (!parsed.success) throw new InputError(explain(parsed.error.issues[0]));
  const problem = configProblem(parsed.data);
  if (problem) throw new InputError(problem);
  return parsed.data;
}

/** A setting that the user gave is not tuned over. */
function pinnedTuning({ integrator, predictor }: Table): Table {
  const pinned = (section: unknown, keys: string[]): Table =>
    Object.fromEntries(
      keys.flatMap((key) => (isTable(section) && key in section ? [[`${key}s`, [section[key]]]] : [])),
    );
  const tuning = {
    ...pinned(integrator, ['gain', 'leak', 'modeShare']),
    predictor: pinned(predictor, ['gain', 'leak', 'regularisation']),
  };
  return { experiment: { tuning } };
}

/** So that a bad file is refused now, and not by the simulator's thread. */
function requireMaps(config: Config): void {
  try {
    const { influenceFile, vibrationFile } = config.simulator;
    for (const path of ERROR_PATHS) staticError(config, path, telescopePupil(config));
    for (const path of ['sensor', 'science'] as const) staticError(config, path, lampPupil(config));
    if (influenceFile) readInfluence(influenceFile);
    if (vibrationFile) recordedVibration(vibrationFile);
  } catch (error) {
    throw new InputError(`${(error as Error).message}: ${reasonOf((error as Error).cause)}`);
  }
}

/** The defaults are the simulator's, and would let the guard pass commands that harm a real mirror. */
function requireOwnMirror({ hardware }: Config, { mirror }: Table): void {
  const lacking = ['strokeMin', 'strokeMax', 'unitNm'].filter((key) => !(isTable(mirror) && key in mirror));
  if (hardware.backend === 'simulator' || lacking.length === 0) return;
  throw new InputError(
    `hardware.backend "${hardware.backend}" needs the real mirror's ${lacking.map((key) => `mirror.${key}`).join(', ')}`,
  );
}

/** The defaults of what is given in command units are for a unit of 1 µm. On another mirror they are the same in nm. */
function inOwnUnit({ policy, bootstrap, po4ao, mirror }: Config, unitNm: number): Table {
  const converted = (value: number): number => Number(((value * mirror.unitNm) / unitNm).toPrecision(6));
  return {
    policy: { actionLimit: converted(policy.actionLimit) },
    bootstrap: { expertNoise: bootstrap.expertNoise.map(converted), policyNoise: bootstrap.policyNoise.map(converted) },
    po4ao: { noise: converted(po4ao.noise) },
  };
}

/** In rising precedence: a Zernike sensor's defaults, the preset, `implied`, the paper's method if the reconstructor is linear, the file, `--set`. */
export function loadConfig({ preset = 'demo', config, set = [] }: ConfigSources, implied: object = {}): Config {
  const base = merge(readPreset(preset), implied as Table);
  const inFile = config === undefined ? {} : withPathsFrom(dirname(config), readToml(config));
  const given = set.map((assignment) => withPathsFrom('.', parseAssignment(assignment))).reduce(merge, inFile);
  const { reconstructor, simulator, mirror } = withSettings(base, given);
  const ofSensor = simulator.sensor.kind === 'zernike' ? readToml(`${PRESETS}methods/zernike.toml`) : {};
  const composed = withSettings(
    ofSensor,
    inOwnUnit(configSchema.parse(ofSensor), mirror.unitNm),
    base,
    reconstructor.kind === 'linear' ? readToml(`${PRESETS}methods/paper.toml`) : {},
    pinnedTuning(given),
    given,
  );
  requireOwnMirror(composed, merge(base, given));
  requireMaps(composed);
  const { actuatorFile, actuatorsAcross } = composed.mirror;
  if (!actuatorFile) return composed;
  // What is stored depends on the actuators, not on where their file lies.
  return withSettings(composed, {
    mirror: { actuatorFile: '', actuators: readActuators(actuatorFile, actuatorsAcross) },
  });
}
