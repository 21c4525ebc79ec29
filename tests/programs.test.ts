// Every tensor program of the product, recorded and run by the engine, against eager TensorFlow.js.
import { describe, expect, it } from 'vitest';
import { Engine, type Program, Random } from '../src/compute/index.js';
import { integratorProgram, seriesProgram } from '../src/controllers/index.js';
import { signalProgram } from '../src/hal/index.js';
import {
  initialWeights,
  momentsProgram,
  policyOf,
  policyPrograms,
  type ReconstructorDescription,
  reconstructorGradient,
} from '../src/learning/index.js';
import { dynamicsGradient, imitationGradient, policyGradient } from '../src/learning/losses.js';
import { type Point, type Registration, Turbulence } from '../src/optics/index.js';
import { reconstructionProgram, sensingProgram } from '../src/rtc/index.js';
import { exposurePrograms } from '../src/sim-backend/exposure.js';
import { describeSimulatedBench } from '../src/sim-backend/index.js';
import { Store, storedCalibration } from '../src/store/index.js';
import { preparedStore } from './support/folders.js';
import { expectEqualToEager, runOnce } from './support/numbers.js';
import { basis, bench, smallAgent, task, tinyConfig } from './support/tiny.js';

const agent = smallAgent();
const random = new Random(1);
const architecture = { inputPlanes: 5, filters: 4, scale: 0.2 };
const reconstructor = { description: architecture, weights: initialWeights(architecture, random) };
const registration: Registration = { isFlipped: true, turnDeg: 20, scale: 1, shiftPitches: [0.2, 0] };
const deep: ReconstructorDescription = {
  ...architecture,
  inputPlanes: 17,
  layers: 4,
  biasAcross: 9,
  samplesPerPitch: 2,
  registration,
  flexurePitches: [0.1, 0.2],
};
const calibration = (await storedCalibration(tinyConfig(), new Store(preparedStore())))!;

describe('the gradient', () => {
  it.each<[string, Program]>([
    ['the dynamics', dynamicsGradient(agent.description, task)],
    ['the policy through the ensemble', policyGradient(agent.description, task)],
    ['imitation', imitationGradient(agent.description, task)],
    ['the reconstructor', reconstructorGradient(architecture, task)],
    ["a twin's reconstructor", reconstructorGradient(deep, task)],
  ])('of %s equals eager TensorFlow.js', async (_, program) => {
    await expectEqualToEager(program);
  });
});

it('does not shift the linear plane for a flexure that a new calibration has measured too', async () => {
  const pixels = calibration.sensor!.reference.map((level) => 100 * level * random.uniform(0.8, 1.2));
  const byDay = { ...calibration.bundle.registration!, shiftPitches: [0, 0] as Point };
  async function linearPlane(shiftPitches: Point, flexurePitches: Point): Promise<Float32Array> {
    const recalibrated = {
      ...calibration,
      bundle: { ...calibration.bundle, registration: { ...byDay, shiftPitches } },
    };
    const program = sensingProgram(recalibrated, bench.camera, { registration: byDay, flexurePitches });
    return (await runOnce(program, { pixels })).planes.subarray(0, 81);
  }
  expect(await linearPlane([0.3, 0], [0.3, 0])).toEqual(await linearPlane([0, 0], [0, 0]));
  expect(await linearPlane([0, 0], [0.3, 0])).not.toEqual(await linearPlane([0, 0], [0, 0]));
});

describe('the frame path', () => {
  const pixels = calibration.sensor!.reference.map((level) => 100 * level * random.uniform(0.8, 1.2));
  it.each<[string, Program]>([
    ...Object.entries(policyPrograms(policyOf(agent), basis)),
    ['integrator', integratorProgram(basis)],
    ["the predictor's series", seriesProgram(calibration)],
    ["the predictor's moments", momentsProgram(100)],
    ['sensing', sensingProgram(calibration, bench.camera, {})],
    ['linear reconstruction', reconstructionProgram(calibration, bench.camera)],
    ['learned reconstruction', reconstructionProgram(calibration, bench.camera, reconstructor)],
    [
      'reconstruction for a turned mirror',
      reconstructionProgram(calibration, bench.camera, { description: deep, weights: initialWeights(deep, random) }),
    ],
  ])('%s equals eager TensorFlow.js', async (_, program) => {
    await expectEqualToEager(program, { pixels });
  });
});

it.each([
  'sensor.kind=pyramid',
  'sensor.modulation=0.5 mirrorRotationDeg=2 errors.sensorNm=[20] vibrations=[{frequencyHz=9,rmsNm=9}]',
  'sensor.frameShape=[24,25] sensor.pupils=[{y=5,x=5.2,diameter=8.3},{y=5,x=18,diameter=8.3},{y=17.6,x=5,diameter=8.3},{y=18,x=18,diameter=8.3}] quadraticPerUm=0.1',
  'sensor.kind=zernike',
  'sensor.kind=shack-hartmann',
  'sensor.kind=ideal',
])('an exposure with %s equals eager TensorFlow.js', async (settings) => {
  const config = tinyConfig(
    'firstStage.actuatorsAcross=3',
    ...settings.split(' ').map((setting) => `simulator.${setting}`),
  );
  const grid = { pixels: 32, diameterM: 1.6, outerScaleM: 25, layerCount: 3 };
  const sky = await Turbulence.create(grid, config.firstStage, new Engine(), random);
  await sky.advance(0.01, { ...config.simulator.sky, r0M: 0.5 });
  const { sense, image } = await exposurePrograms(config, sky, true, new Engine());
  expect(Object.keys(sense.inputs)).toContain('screens');
  // WGSL promises sines and cosines only to 2^-11.
  for (const program of [sense, image] as Program[])
    await expectEqualToEager(program, sky.arrays, { webgpu: 2 ** -11 });
});

it.each(['signal=slopes', 'kind=shack-hartmann'])(
  'the signal of a sensor with %s equals eager TensorFlow.js',
  async (setting) => {
    const program = signalProgram(describeSimulatedBench(tinyConfig(`simulator.sensor.${setting}`)).camera);
    const pixels = new Float32Array(program.inputs.pixels[0]).map(() => random.uniform(1, 9));
    await expectEqualToEager(program, { pixels, valid: new Float32Array(program.inputs.valid[0]).fill(1) });
  },
);
