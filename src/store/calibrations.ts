import {
  type Bundle,
  calibratedCamera,
  type Calibration,
  calibrationOf,
  damagedPart,
  decodeBundle,
  encodeBundle,
  gainScatter,
  lackingSteps,
} from '../calibration/index.js';
import { type Config, describeBench } from '../config/index.js';
import { InputError } from '../errors.js';
import type { BenchDescription } from '../hal/index.js';
import { type CalibrationEntry, models } from '../protocol/index.js';
import { twinProblem } from '../twin/index.js';
import { calibrationKey } from './cache-keys.js';
import { Catalogue } from './catalogue.js';
import { checksumPathOf, vouchFor } from './checksums.js';
import type { Store } from './store.js';

function opticsSummary(bundle: Bundle): CalibrationEntry['optics'] {
  if (!bundle.model) return null;
  const { lampWavelengthNm, lampObstruction, gain, influence, quadraticPerUm, staticNm, countsPerElectron } =
    bundle.model;
  return {
    lampWavelengthNm,
    lampObstruction,
    gain,
    gainScatter: gainScatter(bundle)!,
    coupling: influence.reduce((sum, { coupling, weight }) => sum + weight * coupling, 0),
    quadraticPerUm,
    staticNm: Math.hypot(...staticNm.slice(2)),
    countsPerElectron,
  };
}

export class Calibrations extends Catalogue<CalibrationEntry> {
  constructor(
    store: Store,
    private readonly bench: BenchDescription,
  ) {
    super(store, { folder: 'calibrations', ending: '.fits', noun: 'calibration' }, models.calibrationEntry);
  }

  save(
    bundle: Bundle,
    about: Pick<CalibrationEntry, 'id' | 'label' | 'parent' | 'made' | 'madeWith'>,
  ): Promise<CalibrationEntry> {
    const { actuatorMap, actuatorsAcross: across } = this.bench.mirror.geometry;
    const dead = [...actuatorMap.keys()].filter((cell) => actuatorMap[cell] && !bundle.driven[cell]);
    const summary = {
      lacks: lackingSteps(bundle, this.bench),
      basis: bundle.basisKind ?? null,
      modes: bundle.controlledModes ?? null,
      conditionNumber: bundle.conditionNumber ?? null,
      delayFrames: bundle.delayFrames ?? null,
      grade: bundle.grade ?? null,
      deadActuators: dead.map((cell): [number, number] => [Math.floor(cell / across), cell % across]),
      pupils: bundle.model?.pupils ?? calibratedCamera(this.bench.camera, bundle).pupils,
      registration: bundle.registration ?? null,
      unexplained: bundle.unexplained ?? null,
      optics: opticsSummary(bundle),
      twinProblem: twinProblem(bundle, this.bench) ?? null,
    };
    return this.add({ ...about, ...summary }, encodeBundle(bundle, this.bench));
  }

  /** One from before checksums is held to its own parts once, and to a checksum from then on. */
  async bundle(id: string): Promise<Bundle> {
    const name = this.nameOf(id);
    return this.read(id, async (bytes) => {
      const bundle = decodeBundle(bytes, this.bench);
      if (this.store.has(checksumPathOf(name))) return bundle;
      const part = damagedPart(bundle, this.bench);
      if (part) throw new Error(`it is damaged: its ${part} no longer agrees with the rest`);
      await vouchFor(this.store.pathOf(name), bytes);
      return bundle;
    });
  }

  async load(id: string): Promise<Calibration> {
    return wholeOrRefused(id, await this.bundle(id), this.bench);
  }
}

/** The one that these settings have made before, if they have. */
export async function storedCalibration(config: Config, store: Store): Promise<Calibration | undefined> {
  const [id, bench] = [calibrationKey(config), describeBench(config)];
  const calibrations = new Calibrations(store, bench);
  const bundle =
    (await calibrations.find(id)) && (await store.read(calibrations.nameOf(id), (bytes) => decodeBundle(bytes, bench)));
  return bundle && wholeOrRefused(id, bundle, bench);
}

function wholeOrRefused(id: string, bundle: Bundle, bench: BenchDescription): Calibration {
  const lacks = lackingSteps(bundle, bench);
  if (lacks.length > 0)
    throw new InputError(`calibration ${id} still lacks ${lacks.join(', ')}; call calibration.run from=${id} steps=[]`);
  return calibrationOf(id, bundle, bench.camera.delivers === 'pixels')!;
}
