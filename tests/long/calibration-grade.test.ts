// What is refused and what is not, on each sensor, and what an import must show before it drives the mirror.
import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { describe, expect, it } from 'vitest';
import { blankBundle, type Bundle, decodeBundle, encodeBundle } from '../../src/calibration/index.js';
import { joinRows, mixRows, Random, rowsOf } from '../../src/compute/index.js';
import { readArray } from '../../src/formats/index.js';
import { decodePolicy, type ConvolutionalPolicy } from '../../src/learning/index.js';
import { calibrate } from '../../src/procedures/index.js';
import type { CalibrationStep, UploadOptions } from '../../src/protocol/index.js';
import { serveBench, WAITING } from '../support/bench.js';
import { npy } from '../support/containers.js';
import { emptyFolder } from '../support/folders.js';
import { relativeError } from '../support/numbers.js';
import { CELLS, startSystem, tinyConfig, unwatched } from '../support/tiny.js';

const SENSORS = {
  pyramid: [],
  modulated: ['signal=slopes', 'modulation=3', 'modulationPoints=16'],
  zernike: ['kind=zernike'],
  'shack-hartmann': ['kind=shack-hartmann'],
};

function lab(sensor: keyof typeof SENSORS, ...set: string[]) {
  const system = startSystem(tinyConfig(...SENSORS[sensor].map((setting) => `simulator.sensor.${setting}`), ...set));
  const run = async (steps: CalibrationStep[] = [], base = blankBundle(system.bench)): Promise<Bundle> =>
    (await calibrate(system, base, steps, unwatched)).bundle;
  return { system, run };
}

it.for([
  ['pyramid', 'calibration.pokeNm=100'],
  ['pyramid', 'calibration.magnitude=4'],
  ['modulated', 'calibration.pokeNm=200'],
  ['modulated', 'calibration.magnitude=1'],
  ['zernike', 'calibration.pokeNm=50'],
  ['shack-hartmann', 'calibration.pokeNm=200'],
  ['shack-hartmann', 'calibration.magnitude=0'],
] as const)('passes a %s with %s', async ([sensor, setting]) => {
  expect((await lab(sensor, setting).run()).grade!.gain).toBeGreaterThan(0.85);
});

it.for([
  ['pyramid', 'calibration.pokeNm=250', 'not linear'],
  ['pyramid', 'calibration.pokeNm=0.1', 'times its noise'],
  ['modulated', 'calibration.pokeNm=400', 'linear'],
  ['modulated', 'calibration.magnitude=4', 'times its noise'],
  ['zernike', 'calibration.pokeNm=150', 'not linear'],
  ['shack-hartmann', 'calibration.pokeNm=400', 'misreads test pokes'],
] as const)('refuses a %s with %s', async ([sensor, setting, reason]) => {
  await expect(lab(sensor, setting).run()).rejects.toThrow(reason);
});

describe('a partial run', () => {
  it('is refused in turbulence', async () => {
    const { system, run } = lab('pyramid');
    const sound = await run();
    const select = system.light.select.bind(system.light);
    system.light.select = () => select('sky');
    await expect(run(['reference'], sound)).rejects.toThrow('turbulence');
  });

  it('is refused once the bench has drifted, saturated or turned', async () => {
    const sound = await lab('pyramid').run();
    const after = (setting: string, step: CalibrationStep) => lab('pyramid', setting).run([step], sound);
    await expect(after('simulator.errors.sensorNm=[0,0,90]', 'matrix')).rejects.toThrow('has drifted');
    await expect(after('simulator.sensor.saturationElectrons=1000', 'matrix')).rejects.toThrow('saturated');
    await expect(after('simulator.mirrorFlipped=true', 'reference')).rejects.toThrow('test pokes');
  });

  it('finds one mode that was measured backwards', async () => {
    const { run } = lab('pyramid');
    const sound = await run();
    const [interaction, reconstructor] = [sound.interaction!, sound.reconstructor!].map((matrix) =>
      matrix.map((value, index) => (Math.floor(index / sound.reference!.length) === 30 ? -value : value)),
    );
    await expect(run([], { ...sound, interaction, reconstructor })).rejects.toThrow('mode 30 as -');
  });

  it('measures the matrix again about a flat at which it no longer holds', async () => {
    const { system, run } = lab('pyramid');
    const sound = await run();
    const flat = Float32Array.from(sound.driven, (works, cell) => works * 0.1 * ((cell % 9) - 4));
    await system.loop.adjust({ flat });
    await system.loop.call.passFrames(60);
    const { made, bundle } = await calibrate(system, { ...sound, reference: undefined }, [], unwatched);
    expect(made).toEqual(['reference', 'matrix', 'reconstructor']);
    expect(bundle.grade!.gain).toBeCloseTo(1, 1);
  });
});

async function importing(...set: string[]) {
  const bench = await serveBench([WAITING, ...set], emptyFolder());
  const { id } = await bench.call('calibration.run', { steps: [] });
  const bundleOf = async (of: string) =>
    decodeBundle(await bench.download('calibrations', of), bench.system.describedBench);
  const bring = (part: UploadOptions<'calibrations'>['part'], file: Uint8Array, from = 'current') =>
    bench.client.upload('calibrations', file, { part, from });
  const finish = (from: string) => bench.call('calibration.run', { from, steps: [] });
  return { bench, id, bundle: await bundleOf(id), bundleOf, bring, finish };
}

/** With a row for each cell. */
function zonal({ modes, interaction, reference }: Bundle, order = (rows: Float32Array[]) => rows): Uint8Array {
  const [rows, analysers] = [order(rowsOf(interaction!, reference!.length)), rowsOf(modes!.analysers, CELLS)];
  const byCell = Array.from({ length: CELLS }, (_, cell) =>
    mixRows(
      rows,
      analysers.map((mode) => mode[cell]),
    ),
  );
  return npy(joinRows(byCell), [CELLS, reference!.length]);
}
const swapped = ([tip, tilt, ...rest]: Float32Array[]): Float32Array[] => [tilt, tip, ...rest];

describe('an imported', () => {
  it('matrix is compared with the measured one across an import of modes', async () => {
    const { bundle, bring } = await importing();
    const reversed = joinRows(rowsOf(bundle.modes!.commands, CELLS).toReversed());
    const { id } = await bring('modes', npy(reversed, [44, 9, 9]));
    await expect(bring('interaction', zonal(bundle, swapped), id)).rejects.toThrow('order of its modes');
    expect(await bring('interaction', zonal(bundle), id)).toMatchObject({
      lacks: [],
      grade: { gain: expect.closeTo(1, 2) },
    });
  });

  it('matrix with nothing to compare with is checked on the bench first', async () => {
    const { bench, id, bundle, bring, finish } = await importing();
    const modes = await bring('modes', npy(bundle.modes!.commands, [44, 9, 9]), 'nothing');
    const wrong = await bring('interaction', zonal(bundle, swapped), modes.id);
    await expect(finish(wrong.id)).rejects.toThrow('does not agree with the bench');
    expect((await bench.call('status')).calibration).toBe(id);
    const right = await bring('interaction', zonal(bundle), modes.id);
    expect(await finish(right.id)).toMatchObject({ lacks: [], grade: { gain: expect.closeTo(1, 1) } });
  });

  it('bundle is applied at once only if it agrees with the one in use', async () => {
    const { bench, bundle, bring, finish } = await importing();
    const file = (changes: Partial<Bundle>) =>
      gzipSync(encodeBundle({ ...bundle, ...changes }, bench.system.describedBench));
    expect(await bring('bundle', file({}))).toMatchObject({ lacks: [] });
    const [interaction, reconstructor] = [bundle.interaction!, bundle.reconstructor!].map((matrix) =>
      mixRows([matrix], [-1]),
    );
    await expect(bring('bundle', file({ reconstructor }))).rejects.toThrow('does not agree with its INTERACTION');
    const { id, lacks } = await bring('bundle', file({ interaction, reconstructor }));
    expect(lacks).toEqual(['check']);
    await expect(bench.call('calibration.apply', { id })).rejects.toThrow('check its sign');
    await expect(finish(id)).rejects.toThrow('check its sign');
    const sound = await bring('bundle', file({ flat: bundle.flat.map((_, cell) => 0.01 * bundle.driven[cell]) }));
    expect(sound.lacks).toEqual(['check']);
    expect((await bench.call('calibration.apply', { id: sound.id })).calibration).toBe(sound.id);
  });

  it('dark, mask, reference and matrix over the valid pixels make a calibration', async () => {
    const { bench, bundle, bundleOf, bring, finish } = await importing('simulator.sensor.biasElectrons=100');
    const { shape } = bench.system.bench.camera;
    const valid = bundle.validPixels!.with(bundle.validPixels!.indexOf(1), 0);
    const raw = mixRows([bundle.reference!, bundle.dark!], [5000, 1]);
    const overValid = bundle.interaction!.filter((_, index) => valid[index % valid.length]);
    let { id } = await bring('valid-pixels', npy(valid, shape));
    ({ id } = await bring(
      'dark',
      npy(
        bundle.dark!.map((value) => value + 1),
        shape,
      ),
      id,
    ));
    ({ id } = await bring('reference', npy(raw, shape), id));
    const whole = await bring('interaction', npy(overValid, [44, overValid.length / 44]), id);
    expect(whole.lacks).toEqual(['check']);
    const { reference } = await bundleOf((await finish(whole.id)).id);
    expect(
      relativeError(
        reference!,
        bundle.reference!.map((value, pixel) => value * valid[pixel]),
      ),
    ).toBeLessThan(0.01);
    expect((await bundleOf((await bench.call('calibration.run', { steps: ['reference'] })).id)).validPixels).toEqual(
      valid,
    );
  });

  it('reference of another wavefront is refused by the bench', async () => {
    const { bench, bundle, bring, finish } = await importing();
    const tilted = mixRows([bundle.reference!, bundle.interaction!], [1, 0.1]);
    const { id } = await bring('reference', npy(tilted, bench.system.bench.camera.shape));
    await expect(finish(id)).rejects.toThrow('the reference is wrong');
  });

  it('.npz of published weights is a policy', async () => {
    const { bench } = await importing();
    const random = new Random(1);
    const shapes = { '0.weight': [2, 3, 3, 3], '0.bias': [2], '2.weight': [1, 2, 3, 3], '2.bias': [1] };
    const members = Object.entries(shapes).map(
      ([name, shape]) =>
        [
          `net.${name}.npy`,
          npy(
            random.normals(
              shape.reduce((a, b) => a * b),
              0.01,
            ),
            shape,
          ),
        ] as const,
    );
    const { id } = await bench.client.upload('policies', zipSync(Object.fromEntries(members)));
    const { description } = decodePolicy(await bench.download('policies', id)) as ConvolutionalPolicy;
    expect(description).toMatchObject({ history: 2, filters: 2, layers: 2 });
  });
});

it('stops unpacking gzip at its limit', () => {
  const piece = gzipSync(Buffer.alloc(2 ** 24));
  expect(() => readArray(Buffer.concat(Array<Buffer>(33).fill(piece)))).toThrow('over the limit of 512 MiB');
});
