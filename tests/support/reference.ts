// HCIPy's reference data, and `pclb render` on it. PCLB_REFERENCE names a folder of the same files at another size.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { rowsOf } from '../../src/compute/index.js';
import { type FitsImage, readFits, writeFits } from '../../src/formats/index.js';
import { emptyFolder } from './folders.js';
import { pclbJson } from './pclb.js';

const FOLDER = process.env.PCLB_REFERENCE ?? fileURLToPath(new URL('../reference', import.meta.url));

export const referencePath = (name: string): string => join(FOLDER, name);
export const referenceImage = (name: string): FitsImage => readFits(readFileSync(referencePath(`${name}.fits`)))[0];
export const referenceJson = <Table>(name: string): Table =>
  JSON.parse(readFileSync(referencePath(`${name}.json`), 'utf8')) as Table;
export const framesOf = ({ shape, data }: FitsImage): Float32Array[] => rowsOf(data, data.length / shape[0]);

export function savedImage(shape: number[], data: Float32Array, name = 'image', header = {}): string {
  const path = join(emptyFolder(), `${name}.fits`);
  writeFileSync(path, writeFits([{ header, shape, data }]));
  return path;
}

export async function rendered(options: string, wavefronts = referencePath('opd.fits')): Promise<FitsImage[]> {
  const out = join(emptyFolder(), 'frames.fits');
  await pclbJson('render', ...options.split(' '), '--pupil', referencePath('pupil.fits'), wavefronts, out);
  return readFits(readFileSync(out));
}
