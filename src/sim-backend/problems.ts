// Which settings, each of them in range, cannot together make a simulated bench that gives right answers.
import { R0_WAVELENGTH_NM } from '../optics/index.js';
import { sensorOptics } from './description.js';
import { SENSORS } from './sensors/kinds.js';
import type { Sensor, SensorOptics } from './sensors/sensor.js';
import type { SimulatedBenchSettings } from './settings.js';

const MAX_WORKSPACE_GIB = 2;
// In r0. Kolmogorov turbulence then has an rms step of π between neighbouring pixels, and light goes the wrong way.
const WIDEST_PIXEL = (Math.PI ** 2 / 6.88) ** (3 / 5);

export function opticsProblem(sensor: Sensor, optics: SensorOptics): string | undefined {
  const problem = sensor.problem(optics);
  const gib = problem ? 0 : (4 * sensor.workspace(optics)) / 2 ** 30;
  return gib > MAX_WORKSPACE_GIB
    ? `the sensor's optics need ${gib.toFixed(1)} GiB, over the limit of ${MAX_WORKSPACE_GIB}; lower simulator.pupilPixels, simulator.sensor.padding or simulator.sensor.modulationPoints`
    : problem;
}

/** `key` names the setting that gives this r0. */
export function seeingProblem(
  { bench, simulator }: SimulatedBenchSettings,
  r0M: number,
  key: string,
): string | undefined {
  const { pupilPixels, sensor, science } = simulator;
  const wavelengthNm = Math.min(bench.skyBandNm?.[0] ?? sensor.wavelengthNm, science.wavelengthNm);
  const least = Math.ceil(bench.diameterM / (WIDEST_PIXEL * r0M * (wavelengthNm / R0_WAVELENGTH_NM) ** (6 / 5)));
  return pupilPixels >= least
    ? undefined
    : `${key} ${r0M} is undersampled at ${wavelengthNm} nm: bench.diameterM ${bench.diameterM} needs simulator.pupilPixels of at least ${least}, not ${pupilPixels}`;
}

function samplingProblem({
  mirror,
  firstStage,
  simulator: { pupilPixels },
}: SimulatedBenchSettings): string | undefined {
  const grids = Object.entries({ mirror, firstStage });
  const [key, grid] = grids.find(([, { actuatorsAcross }]) => pupilPixels < 2 * (actuatorsAcross - 1)) ?? [];
  return (
    grid &&
    `simulator.pupilPixels ${pupilPixels} is under 2 per pitch of ${key}.actuatorsAcross ${grid.actuatorsAcross}`
  );
}

function sensorProblem({ simulator, calibration }: SimulatedBenchSettings): string | undefined {
  const { kind, signal, modulation, pupils } = simulator.sensor;
  if (kind === 'ideal') return undefined;
  if (kind !== 'pyramid' && (signal === 'slopes' || modulation > 0))
    return `simulator.sensor.${modulation > 0 ? 'modulation' : 'signal'} is only for a pyramid, and simulator.sensor.kind is "${kind}"`;
  if (kind !== 'pyramid' && pupils.length > 0)
    return `simulator.sensor.pupils is only for a pyramid, and simulator.sensor.kind is "${kind}"`;
  const key = kind === 'zernike' ? 'zernikeBinning' : 'binning';
  // A Zernike sensor reads the phase in each pixel, and the others read two slopes.
  const across = pupils.at(0)?.diameter ?? simulator.pupilPixels / simulator.sensor[key];
  const values = Math.floor((kind === 'zernike' ? 1 : 2) * (Math.PI / 4) * across ** 2);
  const modes = calibration.cutOff || calibration.modes;
  return (
    opticsProblem(SENSORS[kind], sensorOptics(simulator)) ??
    (values < modes
      ? `with simulator.sensor.${pupils.length > 0 ? 'pupils' : `${key} ${simulator.sensor[key]}`} the sensor measures ${values} values, too few for calibration.modes ${modes}`
      : undefined)
  );
}

export function simulatedBenchProblem(settings: SimulatedBenchSettings): string | undefined {
  const { bench, mirror, simulator } = settings;
  if (bench.clock === 'realtime' && bench.delayFrames < 2)
    return 'bench.delayFrames must be at least 2 in real time, where simulating an exposure takes one frame; use bench.clock = "lockstep"';
  if (bench.clock === 'lockstep' && simulator.fault === 'camera-stops')
    return 'simulator.fault "camera-stops" needs bench.clock = "realtime"';
  if (simulator.deadActuators.flat().some((line) => line >= mirror.actuatorsAcross))
    return `simulator.deadActuators must lie on the grid, from 0 to ${mirror.actuatorsAcross - 1}`;
  if (![0, mirror.actuatorsAcross ** 2].includes(simulator.actuatorGains.length))
    return `simulator.actuatorGains needs ${mirror.actuatorsAcross ** 2} values, one for each cell of the grid`;
  if (simulator.vibrations.some(({ frequencyHz }) => frequencyHz >= bench.frameRateHz / 2))
    return `simulator.vibrations must lie under half of bench.frameRateHz ${bench.frameRateHz}, because an exposure is a snapshot`;
  return samplingProblem(settings) ?? sensorProblem(settings);
}
