// From a mirror's settings to its description.
import { actuatorCells, circularActuatorMap } from '../optics/index.js';
import type { CameraDescription, MirrorDescription } from './bench.js';
import { fullStroke } from './limits.js';
import type { BenchSettings, MirrorSettings } from './settings.js';

const LIMITS = ['maxNeighbourStep', 'maxFrameStep', 'maxTotalStroke'] as const;
// Of the stroke. Under it a limit is lost in rounding, and the way to the flat takes too long.
const LEAST_LIMIT_SHARE = 1e-4;

function actuatorsOf({ actuators, rowLengths, actuatorsAcross: across, pitchesBeyondRim }: MirrorSettings): number[] {
  if (actuators.length > 0) return actuators.map(([y, x]) => y * across + x);
  if (rowLengths.length === 0) return actuatorCells(circularActuatorMap(across, pitchesBeyondRim));
  return rowLengths.flatMap((length, y) => Array.from({ length }, (_, x) => y * across + (across - length) / 2 + x));
}

export function mirrorProblem(mirror: MirrorSettings): string | undefined {
  const { actuators, rowLengths, actuatorsAcross: across } = mirror;
  const least = LEAST_LIMIT_SHARE * fullStroke(mirror);
  const tiny = LIMITS.find((name) => (mirror[name] ?? least) < least);
  if (tiny) return `mirror.${tiny} must be at least ${least.toPrecision(2)}; it is in command units, as the stroke is`;
  const outside = actuators.find((place) => Math.max(...place) >= across);
  if (outside)
    return `actuator [${outside.join(', ')}] lies outside the grid of mirror.actuatorsAcross ${across}, which is counted from 0`;
  if (new Set(actuators.map(String)).size < actuators.length) return 'two actuators of the mirror lie on one cell';
  const areCentred =
    rowLengths.length === across && rowLengths.every((length) => length <= across && (across - length) % 2 === 0);
  return rowLengths.length === 0 || areCentred
    ? undefined
    : `mirror.rowLengths must be ${across} rows that can be centred on the grid`;
}

export function describeMirror({ diameterM, obstruction }: BenchSettings, mirror: MirrorSettings): MirrorDescription {
  const { actuatorsAcross, coupling, unitNm, strokeMin, strokeMax } = mirror;
  const actuators = actuatorsOf(mirror);
  const actuatorMap = new Uint8Array(actuatorsAcross ** 2);
  for (const cell of actuators) actuatorMap[cell] = 1;
  return {
    geometry: { diameterM, obstruction, actuatorsAcross, actuatorMap, coupling },
    actuators,
    unitNm,
    strokeMin,
    strokeMax,
    ...Object.fromEntries(LIMITS.map((name) => [name, mirror[name]])),
  };
}

/** A camera whose frames are observations on this mirror's grid already. */
export function reconstructedCamera({ actuatorsAcross }: MirrorSettings): CameraDescription {
  return { delivers: 'reconstructed', shape: [actuatorsAcross, actuatorsAcross], pupils: [], signal: 'pixels' };
}
