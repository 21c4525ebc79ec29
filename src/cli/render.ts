// Noise-free frames for the wavefronts in a FITS file, written one at a time.
import { Engine, type Program, record, rowsOf } from '../compute/index.js';
import { InputError, ValidationError } from '../errors.js';
import {
  encodeHeader,
  encodeImage,
  encodePixels,
  padding,
  readDecoded,
  valuesIn,
  writeWhole,
} from '../formats/index.js';
import { pupilIn, type RenderOptions, renderProgram, wavefrontsIn } from '../sim-backend/index.js';
import { interruption, printResult, requireApart } from './output.js';
import { ProgressBar } from './progress.js';

const OWN_OPTIONS = {
  padding: 'pyramid',
  separation: 'pyramid',
  modulation: 'pyramid',
  modulationPoints: 'pyramid',
  geometric: 'shack-hartmann',
};
const CARDS = {
  pyramid: { NORM: 'share of the flux' },
  zernike: { NORM: 'a lit pupil pixel is 1' },
  'shack-hartmann': { BUNIT: 'urad' },
  psf: { NORM: "a flat wave's peak is 1" },
};

/** The simulator names its settings, and here they are options. */
const inOptions = (text: string): string =>
  text
    .replaceAll('simulator.pupilPixels', 'a pupil width')
    .replaceAll(
      /simulator\.sensor\.(?:zernike(?=B))?(\w+)/g,
      (_, key: string) => `--${key.replaceAll(/(?<=.)[A-Z]/g, '-$&').toLowerCase()}`,
    );

function checked(options: RenderOptions, pupil: ReturnType<typeof pupilIn>): Program<'pathNm'> {
  try {
    for (const [key, owner] of Object.entries(OWN_OPTIONS))
      if (key in options && options.sensor !== owner)
        throw new ValidationError(`simulator.sensor.${key} is only for --sensor ${owner}`);
    if (options.sensor === 'psf' && 'binning' in options)
      throw new ValidationError('--binning is not for --sensor psf');
    if (!(options.diameterM > 0)) throw new ValidationError('--diameter-m must be positive');
    return renderProgram(options, pupil);
  } catch (error) {
    throw error instanceof ValidationError ? new InputError(inOptions(error.message)) : error;
  }
}

export async function render(
  input: string,
  output: string,
  { pupil: pupilFile, json, ...options }: RenderOptions & { pupil: string; json?: boolean },
): Promise<void> {
  const pupil = await readDecoded(pupilFile, pupilIn);
  const recording = record(checked(options, pupil));
  const wavefronts = await readDecoded(input, (file) => wavefrontsIn(file, pupil));
  requireApart(output, [pupilFile, input]);
  const optics = await new Engine().load(recording);
  const shape = [...wavefronts.shape.slice(0, -2), ...recording.outputs.frame];
  const bar = new ProgressBar();

  async function* asFits(): AsyncGenerator<Buffer> {
    const paths = rowsOf(wavefronts.data, pupil.transmission.length);
    let valid: Float32Array | undefined;
    yield encodeHeader('PRIMARY', shape, { SENSOR: options.sensor, ...CARDS[options.sensor] });
    for (const [index, pathNm] of paths.entries()) {
      const results = await optics.run({ pathNm });
      ({ valid } = results);
      yield encodePixels(results.frame);
      if (performance.now() > 3000) bar.report('render', (index + 1) / paths.length);
    }
    yield padding(4 * valuesIn(shape));
    if (valid) yield* encodeImage({ header: { EXTNAME: 'VALID' }, shape: shape.slice(-2), data: valid });
  }
  await writeWhole(output, asFits(), interruption()).finally(() => bar.finish());
  printResult({ json }, { path: output, shape }, `Wrote ${output}, of shape [${shape.join(', ')}]`);
}
