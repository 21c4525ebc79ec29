// `pclb render` against HCIPy's curves, within the limits in tests/reference/README.md.
import { describe, expect, it } from 'vitest';
import { dot, joinRows, mixRows, norm } from '../../src/compute/index.js';
import { framesOf, referenceImage, referenceJson, rendered, savedImage } from '../support/reference.js';
import { pupilOf } from '../../src/sim-backend/field.js';
import { nollModes } from '../../src/sim-backend/telescope.js';
import { sum } from '../support/numbers.js';

type ByMode<Value> = Record<string, Value>;

const pupil = referenceImage('pupil').data;
const modes = nollModes(pupilOf(pupil), 30);
const modeOf = (name: string): Float32Array => modes[Number(name.slice(4)) - 2];
const FLAT = new Float32Array(pupil.length);

function slopes(frame: Float32Array): Float32Array {
  const valid = [...Array(256).keys()].filter(
    (pixel) =>
      sum(
        [...Array(16).keys()].map(
          (part) => pupil[(4 * (pixel >> 4) + (part >> 2)) * 64 + 4 * (pixel % 16) + (part % 4)],
        ),
      ) >= 8,
  );
  const images = [8, 40].flatMap((y) =>
    [8, 40].map((x) => Float32Array.from(valid, (pixel) => frame[(y + (pixel >> 4)) * 64 + x + (pixel % 16)])),
  );
  const mean = sum(joinRows(images)) / valid.length;
  return joinRows(
    [
      [-1, 1, -1, 1],
      [-1, -1, 1, 1],
    ].map((signs) => mixRows(images, signs)),
  ).map((value) => value / mean);
}

describe.each([
  ['pyramid_mod0', '--sensor pyramid', slopes],
  ['pyramid_mod3', '--sensor pyramid --modulation 3', slopes],
  ['zernike_wfs', '--sensor zernike', (frame: Float32Array) => frame.filter((_, pixel) => pupil[pixel] > 0)],
])('%s', (sensor, options, signalOf) => {
  const signals = async (wavefronts: Float32Array[]): Promise<Float32Array[]> =>
    framesOf((await rendered(options, savedImage([wavefronts.length, 64, 64], joinRows(wavefronts))))[0]).map(signalOf);
  async function responses(mode: Float32Array, about: Float32Array[]): Promise<Float32Array[]> {
    const all = await signals(
      about.flatMap((wavefront) => [1, -1].map((sign) => mixRows([wavefront, mode], [1, sign]))),
    );
    return about.map((_, index) => mixRows(all.slice(2 * index), [0.5, -0.5]));
  }

  it('has its linearity and sensitivity', async ({ annotate }) => {
    type Table = { input_nm: number[]; reconstructed_nm: ByMode<number[]>; sensitivity_per_rad: ByMode<number> };
    const table = referenceJson<{ sensors: Record<string, Table> }>('linearity').sensors[sensor];
    const errors: number[] = [];
    for (const [name, curve] of Object.entries(table.reconstructed_nm)) {
      const [response] = await responses(modeOf(name), [FLAT]);
      const [flat, ...seen] = await signals([0, ...table.input_nm].map((nm) => mixRows([modeOf(name)], [nm])));
      const read = seen.map((signal) => dot(response, mixRows([signal, flat], [1, -1])) / dot(response, response));
      const sensitivity = ((norm(response) / Math.sqrt(response.length)) * 850) / (2 * Math.PI);
      errors.push(
        ...read.map((nm, index) => (nm - curve[index]) / Math.max(...curve.map(Math.abs))),
        sensitivity / table.sensitivity_per_rad[name] - 1,
      );
    }
    await annotate(`${sensor} linearity: ${Math.max(...errors.map(Math.abs)).toPrecision(2)}`);
    expect(errors.length).toBeGreaterThan(40);
    expect(Math.max(...errors.map(Math.abs))).toBeLessThan(0.005);
  });

  it('has its optical gains', async ({ annotate }) => {
    const table = referenceJson<{
      residual_rms_nm: number[];
      sensors: Record<string, ByMode<{ per_screen: number[][] }>>;
    }>('optical_gain');
    const residuals = table.residual_rms_nm.flatMap((nm) =>
      framesOf(referenceImage('residual_screens')).map((screen) => mixRows([screen], [nm])),
    );
    const errors: number[] = [];
    for (const [name, { per_screen: gains }] of Object.entries(table.sensors[sensor])) {
      const [clean, ...disturbed] = await responses(modeOf(name), [FLAT, ...residuals]);
      errors.push(
        ...disturbed.map((response, index) => Math.abs(dot(clean, response) / dot(clean, clean) - gains.flat()[index])),
      );
    }
    await annotate(`${sensor} optical gain: ${Math.max(...errors).toPrecision(2)}`);
    expect(errors).toHaveLength(72);
    expect(Math.max(...errors)).toBeLessThan(0.005);
  });
});

it("has a pyramid's share of the flux inside its pupils", async ({ annotate }) => {
  const { rows } = referenceJson<{ rows: Record<'padding' | 'separation' | 'modulation' | 'share', number>[] }>(
    'flux_share',
  );
  const errors: number[] = [];
  for (const { padding, separation, modulation, share } of rows) {
    const options = `--padding ${padding} --separation ${separation} --modulation ${modulation} --modulation-points 32 --binning 1`;
    const [{ data }] = await rendered(`--sensor pyramid ${options}`, savedImage([64, 64], FLAT));
    const starts = [-1, 1].map((side) => 32 * (padding - 1 + side * separation));
    const inside = starts.flatMap((y) =>
      starts.map((x) =>
        sum(pupil.map((lit, pixel) => lit * data[(y + (pixel >> 6)) * 64 * padding + x + (pixel % 64)])),
      ),
    );
    errors.push(Math.abs(sum(inside) - share));
  }
  await annotate(`flux share: ${Math.max(...errors).toPrecision(2)}`);
  expect(errors).toHaveLength(20);
  expect(Math.max(...errors)).toBeLessThan(1e-4);
});
