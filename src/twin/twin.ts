// A twin is the simulator, with settings that were fitted to a bench's frames. Its flat is zero.
import { type Bundle, calibratedCamera, MOST_UNEXPLAINED, type OpticalModel } from '../calibration/index.js';
import { type BenchDescription, benchSettings, mirrorSettings, signalProcessing } from '../hal/index.js';
import { firstStageSettings, type FirstStageSettings, type Registration } from '../optics/index.js';
import { photonsPerS, sensorSettings, type SimulatedBenchSettings, simulatorSettings } from '../sim-backend/index.js';
import type { ReconstructorPlan } from '../trainer/index.js';
import type { TwinSettings } from './settings.js';

const SAMPLES_PER_PITCH = 4;
const SAMPLES_PER_PIXEL = 2.5;
const MOST_SAMPLES_FOR_PIXELS = 128;
// Pixels in a pitch, above which one sample for each actuator would waste them.
const FINE_PIXELS = 1.2;
// A lamp whose obstruction is this near to the telescope's shows the star's pupil.
const SAME_OBSTRUCTION = 0.04;

/** The bench as it is described, with a pyramid whose images are these. */
export function nominalTwin(
  bench: BenchDescription,
  { pupils, separation }: Pick<OpticalModel, 'pupils' | 'separation'>,
  firstStage: FirstStageSettings = firstStageSettings.parse({}),
): SimulatedBenchSettings {
  const { frameRateHz, delayFrames, lampWavelengthNm, skyBandNm, camera } = bench;
  const { geometry, actuators, unitNm, strokeMin, strokeMax } = bench.mirror;
  const { diameterM, obstruction, actuatorsAcross: across, coupling } = geometry;
  const samples = Math.max(
    SAMPLES_PER_PITCH * (across - 1),
    2 * firstStage.actuatorsAcross,
    Math.min(MOST_SAMPLES_FOR_PIXELS, SAMPLES_PER_PIXEL * pupils[0].diameter),
  );
  const places = actuators.map((cell) => [Math.floor(cell / across), cell % across]);
  return {
    seed: 0,
    bench: benchSettings.parse({
      clock: 'lockstep',
      frameRateHz,
      delayFrames,
      diameterM,
      obstruction,
      lampWavelengthNm,
      skyBandNm,
    }),
    mirror: mirrorSettings.parse({
      actuatorsAcross: across,
      actuators: places,
      coupling,
      unitNm,
      strokeMin,
      strokeMax,
    }),
    firstStage,
    calibration: { modes: 1, cutOff: 0 },
    simulator: simulatorSettings.parse({
      pupilPixels: 4 * Math.ceil(samples / 4),
      smoothRim: true,
      sensor: {
        signal: camera.signal,
        frameShape: camera.shape,
        pupils,
        separation,
        padding: Math.max(4, Math.ceil(separation + 1.5)),
      },
    }),
  };
}

export type Fitted = Pick<Bundle, 'driven' | 'readNoise' | 'delayFrames'> & {
  model: OpticalModel;
  registration: Registration;
};

export const hasTwin = <Parts extends Bundle>(bundle: Parts): bundle is Parts & Fitted =>
  bundle.model !== undefined && bundle.registration !== undefined;

/** Why this calibration has no twin, if it has none. */
export function twinProblem(bundle: Bundle, { camera }: BenchDescription): string | undefined {
  const percent = (share: number): string => `${(100 * share).toFixed(0)}%`;
  if (hasTwin(bundle)) return undefined;
  if (camera.delivers !== 'pixels') return 'the bench delivers a reconstructed observation, with no optics to fit';
  if (bundle.unexplained !== undefined)
    return `the model of an unmodulated pyramid does not fit: it leaves ${percent(bundle.unexplained)} of the frames' variance, over ${percent(MOST_UNEXPLAINED)}`;
  if (calibratedCamera(camera, bundle).pupils.length !== 4) return 'the sensor is not a pyramid with four pupil images';
  return bundle.registration ? 'the optics have not been fitted' : "the mirror's registration has not been found";
}

export function twinOf(
  bench: BenchDescription,
  { model, registration, driven, readNoise = 0, delayFrames = bench.delayFrames }: Fitted,
  firstStage?: FirstStageSettings,
): SimulatedBenchSettings {
  const { lampWavelengthNm, countsPerElectron } = model;
  const skyBandNm = bench.skyBandNm ?? [lampWavelengthNm, lampWavelengthNm];
  const twin = nominalTwin({ ...bench, lampWavelengthNm, skyBandNm }, model, firstStage);
  const { simulator } = twin;
  return {
    ...twin,
    simulator: {
      ...simulator,
      mirrorFlipped: registration.isFlipped,
      mirrorRotationDeg: registration.turnDeg,
      mirrorScale: registration.scale,
      mirrorShiftPitches: registration.shiftPitches,
      influence: model.influence,
      actuatorGains: model.gains.map((gain, cell) => driven[cell] * model.gain * gain),
      quadraticPerUm: model.quadraticPerUm,
      extraDelayFrames: Math.max(0, Number((delayFrames - bench.delayFrames).toFixed(1))),
      lamp: { obstruction: model.lampObstruction },
      errors: { ...simulator.errors, sensorNm: model.staticNm },
      sensor: { ...simulator.sensor, countsPerElectron, readNoiseElectrons: readNoise / countsPerElectron },
    },
  };
}

/** Whether the star will show the sensor what the lamp cannot: another pupil, or other colours. */
export function skyDiffersFromLamp(
  { mirror, skyBandNm }: BenchDescription,
  model: Pick<OpticalModel, 'lampObstruction' | 'lampWavelengthNm'>,
): boolean {
  return (
    Math.abs(model.lampObstruction - mirror.geometry.obstruction) > SAME_OBSTRUCTION ||
    (skyBandNm?.some((nm) => Math.abs(nm / model.lampWavelengthNm - 1) > 0.03) ?? false)
  );
}

/** The reconstructor for a twin's sky has more to learn than the lamp's, and data enough for it. */
export function reconstructorPlan(
  { layers, filters }: TwinSettings,
  { camera, mirror }: BenchDescription,
): ReconstructorPlan {
  const { actuatorsAcross } = mirror.geometry;
  const isFine = signalProcessing(camera).pupils.some(({ diameter }) => diameter > FINE_PIXELS * (actuatorsAcross - 1));
  return { layers, filters, biasAcross: actuatorsAcross, samplesPerPitch: isFine ? 2 : 1 };
}

export const wantsTwin = ({ use }: TwinSettings, bench: BenchDescription, { model }: Bundle): boolean =>
  model !== undefined && (use === 'always' || (use === 'auto' && skyDiffersFromLamp(bench, model)));

/** In one frame, for a sensor of the usual throughput. */
export function starPhotons({ mirror, frameRateHz }: BenchDescription, magnitude: number): number {
  return photonsPerS(sensorSettings.parse({}), magnitude, (Math.PI / 4) * mirror.geometry.diameterM ** 2) / frameRateHz;
}
