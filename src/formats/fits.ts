// FITS images: a primary array and IMAGE extensions, read in any number type and written as float32.
import { bytesPerValue, encodeHeader, type FitsUnit, type Header, padding, scanFits, valuesIn } from './fits-units.js';
import { FormatError } from './format-error.js';

export interface FitsImage extends Omit<FitsUnit, 'start'> {
  data: Float32Array;
}

const READERS: Record<number, (view: DataView, offset: number) => number> = {
  8: (view, offset) => view.getUint8(offset),
  16: (view, offset) => view.getInt16(offset),
  32: (view, offset) => view.getInt32(offset),
  64: (view, offset) => Number(view.getBigInt64(offset)),
  [-32]: (view, offset) => view.getFloat32(offset),
  [-64]: (view, offset) => view.getFloat64(offset),
};

export function decodePixels(header: Header, bytes: Buffer): Float32Array {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  const [width, read] = [bytesPerValue(header), READERS[Number(header.BITPIX)]];
  const [scale, zero] = [Number(header.BSCALE ?? 1), Number(header.BZERO ?? 0)];
  if (!Number.isFinite(scale + zero)) throw new FormatError('the FITS header has no valid BSCALE or BZERO');
  const blank = Number(header.BITPIX) > 0 ? header.BLANK : undefined;
  // A double cannot hold a small unsigned 64-bit number while it is still offset by 2^63.
  const isUnsigned64 = header.BITPIX === 64 && zero === 2 ** 63 && scale === 1;
  const data = new Float32Array(bytes.length / width);
  for (let index = 0; index < data.length; index++) {
    const stored = read(view, index * width);
    if (isUnsigned64) data[index] = Number(view.getBigInt64(index * width) + 2n ** 63n);
    else data[index] = stored === blank ? NaN : zero === 0 ? scale * stored : zero + scale * stored;
  }
  return data;
}

export const encodePixels = (data: Float32Array): Buffer => Buffer.copyBytesFrom(data).swap32();

/** Tables are passed over. */
export function readFits(file: Uint8Array): FitsImage[] {
  const bytes = Buffer.from(file.buffer, file.byteOffset, file.byteLength);
  const read = (offset: number, length: number): Buffer => bytes.subarray(offset, offset + length);
  return scanFits(read, bytes.length).flatMap(({ header, shape, start }, index) => {
    if (header.ZIMAGE === true)
      throw new FormatError('its image is tile-compressed; convert it with: funpack -O plain.fits FILE');
    if (index > 0 && header.XTENSION !== 'IMAGE') return [];
    return { header, shape, data: decodePixels(header, read(start, bytesPerValue(header) * valuesIn(shape))) };
  });
}

export function encodeImage({ header, shape, data }: FitsImage, kind: 'PRIMARY' | 'IMAGE' = 'IMAGE'): Buffer[] {
  return [encodeHeader(kind, shape, header), encodePixels(data), padding(data.byteLength)];
}

/** The first image is the primary array. Name the others with `EXTNAME`. */
export function writeFits(images: FitsImage[]): Uint8Array {
  return Buffer.concat(images.flatMap((image, index) => encodeImage(image, index === 0 ? 'PRIMARY' : 'IMAGE')));
}
