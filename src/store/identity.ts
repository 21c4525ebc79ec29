// Which mirror, and which bench with its sensor, a set of settings describes. What only shapes a measurement or a
// training, or limits the commands, is part of neither.
import { type Config, describeBench, isSimulated } from '../config/index.js';
import { digest } from '../formats/index.js';

const UNSEEN_ON_THE_LAMP = ['engine', 'sky', 'science', 'fault', 'vibrations', 'vibrationFile', 'flexurePitches'];

/** Each setting's dotted key and its value as JSON, in which -0 is 0. The keys are sorted. */
export type Identity = Record<string, string>;

export function identityOf(settings: object): Identity {
  const entriesOf = (table: object, prefix: string): [string, string][] =>
    Object.entries(table).flatMap(([name, value]: [string, unknown]): [string, string][] => {
      if (typeof value === 'object' && value !== null && !Array.isArray(value))
        return entriesOf(value, `${prefix}${name}.`);
      return value === undefined ? [] : [[prefix + name, JSON.stringify(value, withSortedKeys)]];
    });
  return Object.fromEntries(entriesOf(settings, '').sort(byKey));
}

const byKey = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1);

const withSortedKeys = (_: string, value: unknown): unknown =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(byKey))
    : value;

const only = <Table, Key extends keyof Table>(table: Table, keys: Key[]): object =>
  Object.fromEntries(keys.map((key) => [key, table[key]]));

/** The simulated bench as its sensor sees it on the internal source. */
export function sensedBench({ simulator }: Config): object {
  const { sensorNm, sensorFile } = simulator.errors;
  const seen = Object.entries(simulator).filter(([key]) => !UNSEEN_ON_THE_LAMP.includes(key));
  return { ...Object.fromEntries(seen), errors: { sensorNm, sensorFile } };
}

/** Only a module knows which of its options names the device, so all of them count. */
export function mirrorIdentity(config: Config): Identity {
  const { hardware, simulator } = config;
  const { actuators, geometry } = describeBench(config).mirror;
  const device = {
    simulator: { simulator: only(simulator, ['influence', 'influenceFile', 'actuatorGains', 'gainScatter']) },
    streams: { hardware: only(hardware, ['directory', 'commandStream']) },
    module: { hardware: only(hardware, ['module', 'options']) },
  }[hardware.backend];
  const mirror = { actuators, actuatorsAcross: geometry.actuatorsAcross };
  return identityOf({ 'hardware.backend': hardware.backend, ...device, mirror });
}

export const mirrorIdOf = (config: Config): string => digest(mirrorIdentity(config));

/** `maps` is the digest of the simulator's files. */
export function benchIdentity(config: Config, maps: string): Identity {
  const { bench, mirror, hardware, simulator, seed } = config;
  const common = only(bench, ['frameRateHz', 'diameterM', 'obstruction']);
  const isDrawn = simulator.gainScatter > 0 || simulator.sensor.flatFieldScatter > 0;
  // On a real bench the delay and the wavelengths are only what has been stated of it.
  const sensing = isSimulated(config)
    ? {
        bench: { ...common, ...only(bench, ['delayFrames', 'lampWavelengthNm', 'skyBandNm']) },
        simulator: { ...sensedBench(config), files: maps },
        seed: isDrawn ? seed : undefined,
      }
    : {
        bench: common,
        hardware: only(hardware, ['frameStream', 'commandLayout', 'transpose', 'frameScale', 'heldFrames']),
        camera: describeBench(config).camera,
      };
  return { ...mirrorIdentity(config), ...identityOf({ ...sensing, mirror: only(mirror, ['unitNm', 'coupling']) }) };
}

export const differingKeys = (a: Identity, b: Identity): string[] =>
  Object.keys({ ...a, ...b }).filter((key) => a[key] !== b[key]);
