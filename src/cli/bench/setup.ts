// What the benchmarks share. The time does not depend on the values, so weights and matrices are random and nothing needs calibrating.
import { calibrationOf } from '../../calibration/index.js';
import { Random, sizeOf } from '../../compute/index.js';
import { type Config, describeBench, plannedReconstructor } from '../../config/index.js';
import { bindingOf } from '../../controllers/index.js';
import { signalProcessing } from '../../hal/index.js';
import { initialWeights, inputPlanesOf, untrainedAgent } from '../../learning/index.js';

/** Pupil images that only a calibration would find are taken to fill the frame. */
function withPupils(config: Config): Config {
  const { frameShape, pupils, signal } = config.hardware;
  if (frameShape.length === 0 || pupils.length > 0) return config;
  const middles = signal === 'centroids' ? [0.5] : [0.25, 0.75];
  const diameter = Math.floor((0.8 * Math.min(...frameShape)) / middles.length);
  const images = middles.flatMap((y) => middles.map((x) => ({ y: y * frameShape[0], x: x * frameShape[1], diameter })));
  return { ...config, hardware: { ...config.hardware, pupils: images } };
}

export function randomSetup(given: Config) {
  const config = withPupils(given);
  const bench = describeBench(config);
  const { actuatorMap, actuatorsAcross } = bench.mirror.geometry;
  const { modes: count } = config.calibration;
  const random = new Random(config.seed, 'benchmark');
  const matrix = (): Float32Array =>
    random
      .normals(count * actuatorMap.length, 0.5 / actuatorsAcross)
      .map((value, index) => value * actuatorMap[index % actuatorMap.length]);
  const signal = signalProcessing(bench.camera);
  const values = sizeOf(signal.shape);
  // As a calibration has them: the pupil images and their rims.
  const validPixels = Float32Array.from({ length: values }, (_, pixel) => {
    const [row, column] = [Math.floor(pixel / signal.shape[1]), pixel % signal.shape[1]];
    return Number(signal.pupils.some(({ y, x, diameter }) => Math.hypot(row - y, column - x) <= diameter / 2 + 0.5));
  });
  const bundle = {
    flat: new Float32Array(actuatorMap.length),
    driven: actuatorMap,
    modes: { count, actuatorsAcross, commands: matrix(), analysers: matrix() },
    controlledModes: count,
    dark: new Float32Array(sizeOf(bench.camera.shape)),
    validPixels,
    reference: new Float32Array(values),
    reconstructor: random.normals(count * values, 1e-6).map((value, index) => value * validPixels[index % values]),
  };
  const calibration = calibrationOf('', bundle, bench.camera.delivers === 'pixels')!;
  const description = {
    ...config.policy,
    observationScale: 1,
    actionScale: 1,
    binding: bindingOf(bench),
    calibration: '',
  };
  const agent = untrainedAgent(description, config.objective.ensemble, random);
  if (config.reconstructor.kind !== 'linear') {
    const plan = plannedReconstructor(config);
    const architecture = { ...plan, inputPlanes: inputPlanesOf(signal.pupils.length, plan), scale: 1 };
    agent.reconstructor = { description: architecture, weights: initialWeights(architecture, random) };
  }
  return { bench, random, calibration, basis: calibration.basis, agent };
}
