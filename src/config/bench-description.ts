// The bench that a configuration names, as the HAL describes it.
import { digest } from '../formats/index.js';
import { type BenchDescription, type CameraDescription, reconstructedCamera } from '../hal/index.js';
import { describeSimulatedBench, registrationOf } from '../sim-backend/index.js';
import type { ReconstructorPlan } from '../trainer/index.js';
import { reconstructorPlan, skyDiffersFromLamp } from '../twin/index.js';
import type { Config, KnownConfig } from './schema.js';

const WIRING = [
  'backend',
  'directory',
  'frameStream',
  'commandStream',
  'commandLayout',
  'transpose',
  'frameScale',
] as const;

export const isSimulated = ({ hardware }: KnownConfig): boolean => hardware.backend === 'simulator';

function describedCamera({ hardware, mirror }: Config): CameraDescription | undefined {
  const { delivers, frameShape, pupils, signal, spotPixels } = hardware;
  if (delivers === 'reconstructed') return reconstructedCamera(mirror);
  return frameShape.length > 0
    ? { delivers, shape: [frameShape[0], frameShape[1]], pupils, signal, spotPixels }
    : undefined;
}

export function describeBench(config: Config): BenchDescription {
  const simulated = describeSimulatedBench(config);
  if (isSimulated(config)) return simulated;
  const wiring = digest([...WIRING.map((key) => config.hardware[key]), simulated.mirror.actuators]);
  const { lampWavelengthNm, skyBandNm } = config.bench;
  return { ...simulated, lampWavelengthNm, skyBandNm, camera: describedCamera(config) ?? simulated.camera, wiring };
}

/** The reconstructor that a bootstrap is likely to train, as far as the settings tell without a calibration. */
export function plannedReconstructor(config: Config): ReconstructorPlan {
  const [bench, { twin, simulator, reconstructor }] = [describeBench(config), config];
  const lamp = {
    lampObstruction: simulator.lamp.obstruction ?? config.bench.obstruction,
    lampWavelengthNm: bench.lampWavelengthNm ?? simulator.sensor.wavelengthNm,
  };
  const onTwin = twin.use === 'always' || (twin.use === 'auto' && skyDiffersFromLamp(bench, lamp));
  const layers = onTwin ? reconstructorPlan(twin, bench) : { filters: reconstructor.filters };
  return { ...layers, registration: registrationOf(simulator, false) };
}
