// The arithmetic of a calibration, without a bench: its modes, the inverse, and its file there and back.
import { type Bundle, decodeBundle, encodeBundle, invertInteraction } from '../../calibration/index.js';
import { rowsOf } from '../../compute/index.js';
import { loadConfig } from '../../config/index.js';
import { karhunenLoeveBasis, zernikeBasis } from '../../optics/index.js';
import { type CommonOptions, printResult } from '../output.js';
import { randomSetup } from './setup.js';

export function benchCalibration(options: CommonOptions): void {
  const config = loadConfig(options);
  const { bench, calibration } = randomSetup(config);
  const seconds: Record<string, number> = {};
  function timed<Result>(name: string, work: () => Result): Result {
    const startMs = performance.now();
    const result = work();
    seconds[name] = (performance.now() - startMs) / 1000;
    return result;
  }

  const build = config.calibration.basis === 'zernike' ? zernikeBasis : karhunenLoeveBasis;
  const modes = timed('modes', () => build(bench.mirror.geometry, config.calibration.modes));
  const { flat, driven } = calibration.bundle;
  let bundle: Bundle = { flat, driven, modes, controlledModes: modes.count };
  if (calibration.sensor) {
    // Random, and with every pixel valid, which is the most work.
    const { reconstructor, reference } = calibration.sensor;
    const interaction = reconstructor.subarray(0, modes.count * reference.length);
    const inverse = timed('inverse', () => invertInteraction(rowsOf(interaction, reference.length), Infinity));
    bundle = { ...bundle, interaction, ...inverse };
  }
  const file = timed('encoding', () => encodeBundle(bundle, bench));
  timed('decoding', () => decodeBundle(file, bench));

  const [fileMiB, peakMiB] = [file.length / 2 ** 20, process.resourceUsage().maxRSS / 2 ** 10];
  const times = Object.entries(seconds).map(([name, taken]) => `${name} ${taken.toFixed(1)} s`);
  printResult(
    options,
    { calibration: { modes: modes.count, seconds, fileMiB, peakMiB } },
    `${modes.count} modes: ${times.join(', ')}; a file of ${fileMiB.toFixed(0)} MiB, and at most ${peakMiB.toFixed(0)} MiB of memory`,
  );
}
