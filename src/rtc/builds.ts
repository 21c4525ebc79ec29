// Programs for the loop, recorded on another thread so that the loop only has to load them.
import { calibratedCamera, type Calibration, measuredGeometry } from '../calibration/index.js';
import {
  type FrameEngine,
  type FrameEngineSettings,
  type Executable,
  mapValues,
  recordForFrames,
  type FrameProgram,
} from '../compute/index.js';
import { buildNetwork, controllerPrograms, type ControllerPrograms, type NetworkBuild } from '../controllers/index.js';
import type { BenchDescription, CameraDescription } from '../hal/index.js';
import { type Policy, policyId } from '../learning/index.js';
import type { Geometry } from '../optics/index.js';
import { type ReconstructionOutput, reconstructionProgram } from './reconstruction.js';
import { policyNumber } from './records.js';

export interface CalibrationBuild {
  modes: number;
  driven: Uint8Array;
  geometry: Geometry;
  camera: CameraDescription;
  dark: Float32Array;
  darkNoise: number;
  reconstructor: FrameProgram<'pixels', ReconstructionOutput>;
  controllers: ControllerPrograms<FrameProgram>;
}

export interface PolicyBuild {
  number: number;
  network: NetworkBuild;
  /** `same` keeps the one that the live policy uses. */
  reconstructor: FrameProgram<'pixels', ReconstructionOutput> | 'same';
}

export function buildCalibration(
  calibration: Calibration,
  bench: BenchDescription,
  engine: FrameEngineSettings,
): CalibrationBuild {
  const { camera } = bench;
  return {
    modes: calibration.basis.count,
    driven: calibration.bundle.driven,
    geometry: measuredGeometry(calibration.bundle, bench),
    camera: calibratedCamera(camera, calibration.bundle),
    dark: calibration.sensor?.dark ?? new Float32Array(camera.shape[0] * camera.shape[1]),
    darkNoise: calibration.sensor?.darkNoise ?? 0,
    reconstructor: recordForFrames(reconstructionProgram(calibration, camera), engine),
    controllers: mapValues(controllerPrograms(calibration), (own) =>
      mapValues(own, (one) => recordForFrames(one, engine)),
    ),
  };
}

export function buildPolicy(
  policy: Policy,
  calibration: Calibration,
  { camera }: BenchDescription,
  engine: FrameEngineSettings,
  sameReconstructor = false,
): PolicyBuild {
  return {
    number: policyNumber(policyId(policy)),
    network: buildNetwork(policy, calibration.basis, engine),
    reconstructor: sameReconstructor
      ? 'same'
      : recordForFrames(reconstructionProgram(calibration, camera, policy.reconstructor), engine),
  };
}

export async function loadPrograms(
  { controllers }: CalibrationBuild,
  engine: Pick<FrameEngine, 'load'>,
): Promise<ControllerPrograms<Executable>> {
  const loaded = mapValues(controllers, (): Record<string, Executable> => ({}));
  for (const [name, own] of Object.entries(controllers))
    for (const [key, program] of Object.entries(own)) loaded[name][key] = await engine.load(program);
  return loaded;
}
