// The bench that a configuration names, as the HAL describes it.
import { type BenchDescription, type CameraDescription, reconstructedCamera } from '../hal/index.js';
import { describeSimulatedBench } from '../sim-backend/index.js';
import type { Config } from './config-schema.js';
import { digest } from './digest.js';

const WIRING = [
  'backend',
  'directory',
  'frameStream',
  'commandStream',
  'commandLayout',
  'transpose',
  'frameScale',
] as const;

export const isSimulated = ({ hardware }: Config): boolean => hardware.backend === 'simulator';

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
  return { ...simulated, camera: describedCamera(config) ?? simulated.camera, wiring };
}
