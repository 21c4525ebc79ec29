// What the benchmarks share. The time does not depend on the values, so weights and modes are random and nothing needs calibrating.
import { Random } from '../compute/index.js';
import { untrainedAgent } from '../learning/index.js';
import type { ModalBasis } from '../optics/index.js';
import { bindingOf } from '../rtc/index.js';
import { type Config, describeBench } from '../runtime/index.js';

export function randomSetup(config: Config) {
  const bench = describeBench(config);
  const { actuatorMap, actuatorsAcross } = bench.mirror.geometry;
  const random = new Random(config.seed, 'benchmark');
  const matrix = (): Float32Array => random.normals(config.calibration.modes * actuatorMap.length, 1 / actuatorsAcross);
  const basis: ModalBasis = {
    count: config.calibration.modes,
    actuatorsAcross,
    commands: matrix(),
    analysers: matrix(),
  };
  const description = {
    ...config.policy,
    observationScale: 1,
    actionScale: 1,
    binding: bindingOf(bench),
    calibration: '',
  };
  return { bench, random, basis, agent: untrainedAgent(description, config.objective.ensemble, random) };
}
