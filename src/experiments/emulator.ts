// The simulator in the place of a bench, behind the streams that a configuration names.
import { record } from '../compute/index.js';
import { type Config, describeBench, withSettings } from '../config/index.js';
import { InputError } from '../errors.js';
import { Conventions, requireVacant, ROLES } from '../hal/index.js';
import type { Operation } from '../procedures/index.js';
import { reconstructionProgram } from '../rtc/index.js';
import { Store } from '../store/index.js';
import type { Backend } from '../system/index.js';
import { startSimulator } from '../system/truth.js';
import { ensureCalibrated, SIMULATED } from './preparation.js';

export async function startEmulator(
  config: Config,
  store: Store,
  operation: Operation,
): Promise<Backend & { paths: string[] }> {
  const { hardware } = config;
  if (hardware.backend !== 'streams')
    throw new InputError('these settings name no streams; try --preset emulated or --preset ghost');
  if (!hardware.directory && !hardware.commandStream.startsWith('pclb_')) {
    throw new InputError(
      `a real mirror might follow an emulated ${hardware.commandStream}; give the rehearsal a hardware.directory of its own`,
    );
  }
  const bench = describeBench(config);
  const conventions = new Conventions(hardware, bench);
  const paths = ROLES.filter((role) => hardware[role]).map((role) => conventions.pathOf(role));
  paths.forEach(requireVacant);

  const simulated = withSettings(config, SIMULATED, {
    bench: { delayFrames: bench.delayFrames - hardware.heldFrames },
    calibration: { basis: 'kl' },
  });
  const { camera } = describeBench(simulated);
  if (hardware.delivers === 'pixels' && camera.shape.join() !== bench.camera.shape.join()) {
    throw new InputError(
      `hardware.frameShape must be the simulated sensor's, [${camera.shape.join(', ')}], to be emulated`,
    );
  }
  // A bench that delivers observations has a linear reconstructor of its own.
  const own =
    hardware.delivers === 'reconstructed' &&
    (await ensureCalibrated(
      withSettings(simulated, { bench: { clock: 'lockstep' } }),
      new Store(store.pathOf('emulator')),
      operation,
    ));
  const emulator = startSimulator(simulated, {
    hardware,
    bench,
    reconstructor: own ? record(reconstructionProgram(own, camera)) : undefined,
  });
  // It answers once its streams exist.
  await emulator.source!.select('internal', config.simulator.sky.magnitude);
  return { ...emulator, paths };
}
