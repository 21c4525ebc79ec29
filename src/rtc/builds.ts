// Programs for the loop, recorded on another thread so that the loop only has to load them.
import { calibratedCamera, type Calibration, measuredGeometry } from '../calibration/index.js';
import { type EngineName, record, type RecordedProgram } from '../compute/index.js';
import { type IntegratorInput, integratorProgram } from '../controllers/index.js';
import type { BenchDescription, CameraDescription } from '../hal/index.js';
import { type Policy, policyId, policyPrograms } from '../learning/index.js';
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
  reconstructor: RecordedProgram<'pixels', ReconstructionOutput>;
  integrator: RecordedProgram<IntegratorInput, 'action'>;
}

export interface PolicyBuild {
  number: number;
  leak: number;
  history: number;
  recall: RecordedProgram<'pastObservations' | 'pastActions', 'memory'>;
  act: RecordedProgram<'observation' | 'memory', 'action'>;
  /** `same` keeps the one that the live policy uses. */
  reconstructor: RecordedProgram<'pixels', ReconstructionOutput> | 'same';
}

export function buildCalibration(
  calibration: Calibration,
  bench: BenchDescription,
  engine: EngineName,
): CalibrationBuild {
  const { camera } = bench;
  return {
    modes: calibration.basis.count,
    driven: calibration.bundle.driven,
    geometry: measuredGeometry(calibration.bundle, bench),
    camera: calibratedCamera(camera, calibration.bundle),
    dark: calibration.sensor?.dark ?? new Float32Array(camera.shape[0] * camera.shape[1]),
    darkNoise: calibration.sensor?.darkNoise ?? 0,
    reconstructor: record(reconstructionProgram(calibration, camera), engine),
    integrator: record(integratorProgram(calibration.basis), engine),
  };
}

export function buildPolicy(
  policy: Policy,
  calibration: Calibration,
  { camera }: BenchDescription,
  engine: EngineName,
  sameReconstructor = false,
): PolicyBuild {
  const { recall, act } = policyPrograms(policy, calibration.basis);
  return {
    number: policyNumber(policyId(policy)),
    leak: policy.description.leak,
    history: policy.description.history,
    recall: record(recall, engine),
    act: record(act, engine),
    reconstructor: sameReconstructor
      ? 'same'
      : record(reconstructionProgram(calibration, camera, policy.reconstructor), engine),
  };
}
