import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { zipSync } from 'fflate';
import { describe, expect, it } from 'vitest';
import { expectOnlyFormatErrors } from '../../tests/support/arbitraries.js';
import { fits, npy, rawNpy } from '../../tests/support/containers.js';
import { readArray } from './containers.js';
import { writeFits } from './fits.js';
import { FormatError } from './format-error.js';

const SIX = [1, 2.5, -3, 4, 5, 6];
const six = { shape: [2, 3], data: Float32Array.from(SIX) };
const text = (content: string) => readArray(Buffer.from(content));

describe('.npy', () => {
  const types = {
    i1: Int8Array,
    u1: Uint8Array,
    b1: Uint8Array,
    i2: Int16Array,
    u2: Uint16Array,
    i4: Int32Array,
    u4: Uint32Array,
    i8: BigInt64Array,
    u8: BigUint64Array,
    f2: Float16Array,
    f4: Float32Array,
    f8: Float64Array,
  };

  it('is read in every real type, either byte order and either order of axes', async () => {
    const [extent, type] = [fc.integer({ min: 1, max: 4 }), fc.constantFrom(...Object.entries(types))];
    await fc.assert(
      fc.property(
        extent,
        extent,
        extent,
        type,
        fc.boolean(),
        fc.boolean(),
        (a, b, c, [name, Stored], isBig, isFortran) => {
          const counted = Array.from({ length: a * b * c }, (_, index) => index);
          const byColumn = counted.map(
            (at) => ((at % a) * b + (Math.floor(at / a) % b)) * c + Math.floor(at / (a * b)),
          );
          const values = (isFortran ? byColumn : counted).map((value) => (/[iu]8/.test(name) ? BigInt(value) : value));
          const bytes = new Uint8Array(new (Stored as Float64ArrayConstructor)(values as number[]).buffer);
          const width = Stored.BYTES_PER_ELEMENT;
          if (isBig) for (let at = 0; at < bytes.length; at += width) bytes.subarray(at, at + width).reverse();
          const file = rawNpy(`${width === 1 ? '|' : isBig ? '>' : '<'}${name}`, [a, b, c], bytes, isFortran);
          expect(readArray(file)).toMatchObject({ shape: [a, b, c], data: Float32Array.from(counted) });
        },
      ),
    );
  });

  it.each(['|O', '<c8'])('of type %s is refused', (type) => {
    expect(() => readArray(rawNpy(type, [1], new Uint8Array(8)))).toThrow('no image or array of real numbers');
  });

  it('that has lost its last value is refused', () => {
    expect(() => readArray(npy(SIX, [2, 3]).subarray(0, -8))).toThrow('cut short');
  });
});

describe('a text table', () => {
  it('gives the same numbers however it is saved', async () => {
    const value = fc.float({ noNaN: true, noDefaultInfinity: true }).map((number) => number + 0.25);
    const table = fc
      .integer({ min: 2, max: 4 })
      .chain((width) =>
        fc.array(fc.array(value, { minLength: width, maxLength: width }), { minLength: 1, maxLength: 4 }),
      );
    const style = fc.record({
      marks: fc.constantFrom([' ', '.'], ['   ', '.'], [',', '.'], [', ', '.'], ['\t', '.'], [';', ','], ['\t', ',']),
      end: fc.constantFrom('\n', '\r\n', '\r', '\n\n'),
      top: fc.subarray(['# made on Monday', '% by hand', 'Flat of mirror A']),
      hasHeading: fc.boolean(),
      encoding: fc.constantFrom<BufferEncoding>('utf8', 'utf16le'),
    });
    await fc.assert(
      fc.property(table, style, (rows, { marks: [delimiter, point], end, top, hasHeading, encoding }) => {
        const heading = hasHeading ? [rows[0].map((_, column) => `c${column}`).join(delimiter)] : [];
        const lines = rows.map((row) =>
          row.map((number) => number.toExponential().replace('.', point)).join(delimiter),
        );
        const file = Buffer.from(`\uFEFF${[...top, ...heading, ...lines].join(end)}${end}`, encoding);
        expect(readArray(file)).toMatchObject({
          shape: [rows.length, rows[0].length],
          data: Float32Array.from(rows.flat()),
        });
      }),
    );
  });

  it.each([
    ['with the index and the heading of pandas', ',0,1,2\n0,1.0,2.5,-3.0\n1,4.0,5.0,6.0\n'],
    ['with a named index', 'mode,0,1,2\n0,1.0,2.5,-3.0\n1,4.0,5.0,6.0\n'],
    ['with its heading alone', '0,1,2\n1.0,2.5,-3.0\n4.0,5.0,6.0\n'],
    ['sorted by something else than its index', 'actuator,a,b,c\n2,4,5,6\n1,1,2.5,-3\n'],
    ['with quotes, a remark and commas at the end', '"1","2,5","-3",  # first\n4,5,6,\n,,,\n'],
  ])('%s gives its numbers', (_, content) => expect(text(content)).toMatchObject(six));

  it('has NaN in its empty cells', () => expect([...text(',1\nnan,\n2,3').data]).toEqual([NaN, 1, NaN, NaN, 2, 3]));

  it.each([
    ['flat in meters', 'meters'],
    ['Units are m.', 'm'],
    ['surface in nm', 'nm surface'],
    ['wavelength (nm): 633', undefined],
    ['residual_nm = 12.3, flat (um)', 'um'],
  ])('has under the title "%s" the unit %s', (title, unit) => {
    expect(text(`# ${title}\n1 2 3`).header.BUNIT).toBe(unit);
  });

  it('states its unit and its pitch in its heading', () => {
    expect(text('tip (um),tilt (um)\n1,2').header).toEqual({ BUNIT: 'um' });
    expect(text('# unit: nm\n# PITCH = 8\n1 2').header).toEqual({ BUNIT: 'nm', PITCH: '8' });
    expect(() => text('tip_nm,tilt_um\n1,2')).toThrow('nm and um');
  });

  it('with a slip is refused by its line', () => {
    expect(() => text('# a\n1 2 3\n4 5\n')).toThrow('line 3 has 2 values');
    expect(() => text('about 1,2\n3,4\n')).toThrow('line 1 holds "about 1"');
    expect(() => text('1 2 3o\n4 5 6\n')).toThrow('line 1 holds "3o"');
  });
});

it('unpacks gzip, and finds an array of an .npz by its name, with its unit', () => {
  expect(readArray(gzipSync(fits(SIX, [2, 3])))).toMatchObject(six);
  expect(() => readArray(gzipSync(fits(SIX, [2, 3])).subarray(0, 50))).toThrow('gzip data are damaged');
  const unit = rawNpy('<U2', [], new Uint8Array(Uint32Array.from(Buffer.from('nm')).buffer));
  const npz = zipSync({ 'other.npy': npy([0], [1]), 'flat.npy': npy(SIX, [2, 3]), 'unit.npy': unit });
  expect(readArray(npz, 'FLAT')).toMatchObject({ ...six, header: { BUNIT: 'nm' } });
  expect(() => readArray(npz, 'DARK')).toThrow('2 arrays (other, flat); save just one, or name it DARK');
});

it('finds a unit as bytes, as a padded string, and under its other names in FITS', () => {
  const inNpz = (unit: Uint8Array): Uint8Array => zipSync({ 'flat.npy': npy(SIX, [2, 3]), 'unit.npy': unit });
  const files = [
    inNpz(rawNpy('|S2', [], Buffer.from('m\0'))),
    inNpz(rawNpy('<U64', [], new Uint8Array(new Uint32Array(64).fill(109, 0, 1).buffer))),
    writeFits([{ header: { UNITS: 'm' }, shape: [6], data: Float32Array.from(SIX) }]),
  ];
  expect(files.map((file) => readArray(file).header.BUNIT)).toEqual(['m', 'm', 'm']);
});

it('gives an extension the unit of an empty primary header', () => {
  const primary = { header: { BUNIT: 'um' }, shape: [], data: new Float32Array() };
  expect(readArray(writeFits([primary, { ...six, header: {} }])).header.BUNIT).toBe('um');
});

it('refuses a pickle and tile compression with the line that converts them', () => {
  for (const file of [zipSync({ 'archive/data.pkl': Uint8Array.of(0x80, 2) }), Uint8Array.of(0x80, 2, 0x8a)])
    expect(() => readArray(file)).toThrow('weights_only=True');
  expect(() => readArray(fits(SIX, [6], { ZIMAGE: true }))).toThrow('funpack -O');
});

it('refuses a zip that claims too much, before it unpacks it', () => {
  const file = Buffer.from(zipSync({ 'a.npy': new Uint8Array(2 ** 21) }, { level: 0 }));
  file.writeUInt16LE(8, file.indexOf('PK\x01\x02') + 10);
  file.writeUInt32LE(2 ** 30, file.indexOf('PK\x01\x02') + 24);
  expect(() => readArray(file)).toThrow('over the limit of 512 MiB');
});

it.each([
  ['.npy', npy(SIX, [2, 3])],
  ['.npz', zipSync({ 'a.npy': npy(SIX, [2, 3]) })],
])('meets a damaged %s with a format error or nothing', (_, file) => expectOnlyFormatErrors(file, readArray));

it('meets any text with a format error or a whole array', async () => {
  await fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'01.,;"#t \t\n\n'.split('')) }), (content) => {
      let array;
      try {
        array = text(content);
      } catch (error) {
        if (error instanceof FormatError) return;
        throw error;
      }
      expect(array.data).toHaveLength(array.shape[0] * array.shape[1]);
    }),
    { numRuns: 10 * fc.readConfigureGlobal().numRuns! },
  );
});
