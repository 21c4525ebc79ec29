// A calibration as one FITS file. The layout is in docs/files.md.
import { type FitsImage, FormatError, readFits, writeFits } from '../formats/index.js';
import type { CameraDescription } from '../hal/index.js';
import type { Calibration } from './calibration.js';

const FORMAT = 'pclb-calibration';
const VERSION = 1;

export function encodeCalibration({ id, basis, sensor }: Calibration, camera: CameraDescription): Uint8Array {
  const image = (EXTNAME: string, shape: number[], data: Float32Array): FitsImage => ({
    header: { EXTNAME },
    shape,
    data,
  });
  const header = { FORMAT, VERSION, CALIB_ID: id, ...(sensor && { COND_NUM: sensor.conditionNumber }) };
  const perMode = [basis.count, basis.actuatorsAcross, basis.actuatorsAcross];
  const sensorImages = sensor && [
    image('VALID', camera.shape, sensor.validPixels),
    image('REFERENCE', camera.shape, sensor.reference),
    image('INTERACTION', [basis.count, ...camera.shape], sensor.interaction),
    image('RECONSTRUCTOR', [basis.count, ...camera.shape], sensor.reconstructor),
  ];
  return writeFits([
    { header, shape: [], data: new Float32Array() },
    image('MODES', perMode, basis.commands),
    image('ANALYSERS', perMode, basis.analysers),
    ...(sensorImages ?? []),
  ]);
}

export function decodeCalibration(file: Uint8Array, camera: CameraDescription, actuatorsAcross: number): Calibration {
  const [{ header }, ...images] = readFits(file);
  if (header.FORMAT !== FORMAT) throw new FormatError('this is not a pclb calibration');
  if (header.VERSION !== VERSION)
    throw new FormatError(`it has format version ${header.VERSION}, and this release reads ${VERSION}`);
  const dataOf = (name: string, shape: number[]): Float32Array => {
    const image = images.find((candidate) => candidate.header.EXTNAME === name);
    if (image?.shape.join() !== shape.join())
      throw new FormatError(`it has no image ${name} of shape [${shape.join(', ')}]`);
    if (!image.data.every(Number.isFinite)) throw new FormatError(`image ${name} holds values that are not finite`);
    return image.data;
  };
  const count = images.at(0)?.shape[0] ?? 0;
  const perMode = [count, actuatorsAcross, actuatorsAcross];
  const basis = { count, actuatorsAcross, commands: dataOf('MODES', perMode), analysers: dataOf('ANALYSERS', perMode) };
  const id = String(header.CALIB_ID);
  if (camera.delivers === 'reconstructed') return { id, basis };
  const sensor = {
    validPixels: dataOf('VALID', camera.shape),
    reference: dataOf('REFERENCE', camera.shape),
    interaction: dataOf('INTERACTION', [count, ...camera.shape]),
    reconstructor: dataOf('RECONSTRUCTOR', [count, ...camera.shape]),
    conditionNumber: Number(header.COND_NUM),
  };
  return { id, basis, sensor };
}
