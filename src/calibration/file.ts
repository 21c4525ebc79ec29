// A calibration bundle as one FITS file. The layout is in docs/files.md.
import { dot, sizeOf } from '../compute/index.js';
import { FormatError, type Header, readFits, writeFits } from '../formats/index.js';
import { type BenchDescription, signalProcessing } from '../hal/index.js';
import { models } from '../protocol/index.js';
import { type Bundle, calibratedBench, CHECKED_PARTS } from './calibration.js';
import { surveyIn, surveyParts } from './survey-file.js';

const FORMAT = 'pclb-calibration';
// Version 2 adds what is in survey-file.ts.
const VERSION = 2;
const SIMULATED = 'simulator';
const NUMBER_CARDS = {
  DARKRMS: 'darkNoise',
  READRMS: 'readNoise',
  LAMPFILL: 'lampFill',
  REFDRIFT: 'referenceDrift',
  UNEXPL: 'unexplained',
  DELAY: 'delayFrames',
  SETTLE: 'settleFrames',
  NCONTROL: 'controlledModes',
  COND_NUM: 'conditionNumber',
} as const;
const GRADE_CARDS = {
  POKE_NM: 'pokeNm',
  LINEAR: 'linearity',
  SNR: 'signalToNoise',
  CHK_GAIN: 'gain',
  CHK_ERR: 'error',
  CHK_OFFS: 'offsetNm',
} as const;
const BASIS_KINDS = ['kl', 'zernike', 'imported'] as const;

function shapesOf({ mirror, camera }: BenchDescription, modes: number, controlled: number) {
  const grid = [mirror.geometry.actuatorsAcross, mirror.geometry.actuatorsAcross];
  const signal = signalProcessing(camera).shape;
  return {
    FLAT: grid,
    ACTUATORS: grid,
    DARK: camera.shape,
    VALID: signal,
    REFERENCE: signal,
    MODES: [modes, ...grid],
    ANALYSERS: [modes, ...grid],
    INTERACTION: [modes, ...signal],
    RECONSTRUCTOR: [controlled, ...signal],
    SKY_RECONSTRUCTOR: [modes, ...signal],
  };
}
type ImageName = keyof ReturnType<typeof shapesOf>;

/** Of the arrays that every whole calibration of so many modes has. */
export function bytesOfBundle(bench: BenchDescription, modes: number, controlled: number): number {
  const { MODES, ANALYSERS, INTERACTION, RECONSTRUCTOR } = shapesOf(bench, modes, controlled);
  const shapes = [MODES, ANALYSERS, ...(bench.camera.delivers === 'pixels' ? [INTERACTION, RECONSTRUCTOR] : [])];
  return shapes.reduce((sum, shape) => sum + Float32Array.BYTES_PER_ELEMENT * sizeOf(shape), 0);
}

export function encodeBundle(bundle: Bundle, bench: BenchDescription): Uint8Array {
  const shapes = shapesOf(calibratedBench(bench, bundle), bundle.modes?.count ?? 0, bundle.controlledModes ?? 0);
  const arrays: Record<ImageName, Float32Array | undefined> = {
    FLAT: bundle.flat,
    ACTUATORS: Float32Array.from(bundle.driven),
    DARK: bundle.dark,
    VALID: bundle.validPixels,
    REFERENCE: bundle.reference,
    MODES: bundle.modes?.commands,
    ANALYSERS: bundle.modes?.analysers,
    INTERACTION: bundle.interaction,
    RECONSTRUCTOR: bundle.reconstructor,
    SKY_RECONSTRUCTOR: bundle.skyReconstructor,
  };
  const survey = surveyParts(bundle);
  const header: Header = {
    FORMAT,
    VERSION,
    UNIT_NM: bench.mirror.unitNm,
    WIRING: bench.wiring ?? SIMULATED,
    ...(bundle.basisKind && { BASIS: bundle.basisKind }),
    ...(bundle.isMaskImported && { OWNVALID: true }),
    ...(bundle.unchecked?.length && { UNCHECKD: bundle.unchecked.join(' ') }),
    ...survey.header,
  };
  for (const [card, part] of Object.entries(GRADE_CARDS)) if (bundle.grade) header[card] = bundle.grade[part];
  for (const [card, part] of Object.entries(NUMBER_CARDS)) if (bundle[part] !== undefined) header[card] = bundle[part];
  const images = Object.entries(arrays).flatMap(([EXTNAME, data]) =>
    data ? { header: { EXTNAME }, shape: shapes[EXTNAME as ImageName], data } : [],
  );
  return writeFits([{ header, shape: [], data: new Float32Array() }, ...images, ...survey.images]);
}

function gradeIn(header: Header): Bundle['grade'] {
  if (!('POKE_NM' in header)) return undefined;
  const cards = Object.entries(GRADE_CARDS).map(([card, part]) => [part, header[card]]);
  const { data } = models.calibrationEntry.shape.grade.safeParse(Object.fromEntries(cards));
  if (!data) throw new FormatError('the cards of its grade are not valid');
  return data;
}

export function decodeBundle(file: Uint8Array, bench: BenchDescription): Bundle {
  const [{ header }, ...images] = readFits(file);
  if (header.FORMAT !== FORMAT) throw new FormatError('this is not a pclb calibration');
  if (header.VERSION !== 1 && header.VERSION !== VERSION)
    throw new FormatError(`it has format version ${header.VERSION}, and this release reads 1 and ${VERSION}`);
  const { unitNm, geometry } = bench.mirror;
  if (header.UNIT_NM !== unitNm)
    throw new FormatError(`it is for mirror.unitNm ${header.UNIT_NM}, and this bench has ${unitNm}`);

  if (header.WIRING !== (bench.wiring ?? SIMULATED)) {
    throw new FormatError(
      `it was measured ${header.WIRING === SIMULATED ? 'on the simulator' : 'on another bench, or with other hardware settings'}; calibrate anew, or import its parts one by one`,
    );
  }

  const numbers: Partial<Record<(typeof NUMBER_CARDS)[keyof typeof NUMBER_CARDS], number>> = {};
  for (const [card, part] of Object.entries(NUMBER_CARDS)) {
    if (!(card in header)) continue;
    if (!(Number(header[card]) >= 0 && Number(header[card]) < Infinity))
      throw new FormatError(`its card ${card} is not valid`);
    numbers[part] = Number(header[card]);
  }
  const find = (name: ImageName) => images.find((image) => image.header.EXTNAME === name);
  const count = find('MODES')?.shape[0] ?? 0;
  const survey = surveyIn(header, images, bench);
  const shapes = shapesOf(calibratedBench(bench, survey), count, numbers.controlledModes ?? 0);
  const dataOf = (name: ImageName): Float32Array | undefined => {
    const image = find(name);
    if (image && image.shape.join() !== shapes[name].join()) {
      throw new FormatError(
        `image ${name} has shape [${image.shape.join(', ')}], and this bench needs [${shapes[name].join(', ')}]`,
      );
    }
    // No sum of squares of float32 overflows a double.
    if (image && !Number.isFinite(dot(image.data, image.data)))
      throw new FormatError(`image ${name} holds values that are not finite`);
    return image?.data;
  };

  const [flat, actuators, commands, analysers] = (['FLAT', 'ACTUATORS', 'MODES', 'ANALYSERS'] as const).map(dataOf);
  if (!flat || !actuators || (numbers.controlledModes ?? 0) > count)
    throw new FormatError('it lacks FLAT, ACTUATORS or some of MODES');
  if (actuators.some((value, cell) => value !== 0 && !geometry.actuatorMap[cell]))
    throw new FormatError('it is for another actuator map');
  return {
    ...numbers,
    ...survey,
    grade: gradeIn(header),
    unchecked:
      'UNCHECKD' in header ? CHECKED_PARTS.filter((part) => String(header.UNCHECKD).includes(part)) : undefined,
    isMaskImported: (header.OWNVALID === true && find('VALID') !== undefined) || undefined,
    flat,
    driven: Uint8Array.from(actuators, (value) => Number(value !== 0)),
    basisKind: BASIS_KINDS.find((kind) => kind === header.BASIS),
    modes: commands && analysers && { count, actuatorsAcross: geometry.actuatorsAcross, commands, analysers },
    dark: dataOf('DARK'),
    validPixels: dataOf('VALID'),
    reference: dataOf('REFERENCE'),
    interaction: dataOf('INTERACTION'),
    reconstructor: dataOf('RECONSTRUCTOR'),
    skyReconstructor: dataOf('SKY_RECONSTRUCTOR'),
  };
}
