// The layout of an ImageStreamIO file, for struct versions 1.04, 1.05 and 2.00 on 64-bit little-endian Linux.

export const HEADER_BYTES = 384;
export const SEMAPHORE_BYTES = 32;
const KEYWORD_BYTES = 128;

/** Offsets in the header. */
export const AT = {
  name: 32,
  axes: 112,
  size: 116,
  elements: 128,
  type: 136,
  imageType: 144,
  created: 152,
  acquired: 184,
  written: 200,
  creator: 216,
  shared: 224,
  inode: 232,
  location: 240,
  semaphores: 258,
  traces: 260,
  count: 264,
  slice: 272,
  writing: 288,
  keywords: 290,
  history: 292,
  dataBytes: 312,
} as const;

const SEMAPHORE_NAME_BYTES = 208;
const VERSIONS = ['1.04', '1.05', '2.00'];
// By the header's type code, from 1.
export const TYPES = [
  Uint8Array,
  Int8Array,
  Uint16Array,
  Int16Array,
  Uint32Array,
  Int32Array,
  BigUint64Array,
  BigInt64Array,
  Float32Array,
  Float64Array,
];
const [RING, TEMPORAL_RING, TEMPORAL_RING_MASK] = [0x1, 0x20001, 0xf000f];

export interface Header {
  version: string;
  name: string;
  type: (typeof TYPES)[number];
  /** Of one frame, slowest axis first. */
  shape: number[];
  /** Frames in the file; more than 1 in a ring. */
  slices: number;
  /** The CUDA device that holds the pixels, or -1 for the file itself. */
  location: number;
  creator: number;
  semaphores: number;
  /** Offsets in the file. Before version 2.00 the semaphores are named ones outside it. */
  keywordsAt: number;
  semaphoresAt: number | undefined;
  readersAt: number;
  fileBytes: number;
}

export const textAt = (bytes: Buffer, start: number, length: number): string =>
  bytes.toString('latin1', start, start + length).split('\0')[0];

/** An error's message goes on from "stream NAME". */
export function parseHeader(bytes: Buffer): Header {
  const version = textAt(bytes, 0, AT.name);
  if (bytes.length === 0 || (bytes.length === HEADER_BYTES && version === ''))
    throw new Error('is still being created');
  if (!/^\d[\d.]+$/.test(version))
    throw new Error("is not an ImageStreamIO file, though DAO's have the same ending; name another");
  if (!VERSIONS.includes(version))
    throw new Error(`has struct version ${version}; its writer must use ${VERSIONS.join(', ')}`);
  const axes = bytes.length === HEADER_BYTES ? bytes[AT.axes] : 0;
  if (axes < 1 || axes > 3) throw new Error('has a damaged header; have its writer create it again');
  const type = TYPES[bytes[AT.type] - 1];
  if (!type) throw new Error(`has data type ${bytes[AT.type]}, which is not an integer, float32 or float64`);

  const size = Array.from({ length: axes }, (_, axis) => bytes.readUInt32LE(AT.size + 4 * axis));
  const imageType = bytes.readUInt32LE(AT.imageType);
  const location = bytes.readInt8(AT.location);
  const semaphores = bytes.readUInt16LE(AT.semaphores);
  const dataBytes = size.reduce((product, extent) => product * extent, type.BYTES_PER_ELEMENT);
  const isRing = axes === 3 && (imageType & RING) !== 0;
  const history = bytes.readUInt32LE(AT.history);

  const isModern = version === '2.00';
  let end = HEADER_BYTES;
  const section = (length: number): number => {
    const start = end;
    end += isModern ? 8 * Math.ceil(length / 8) : length;
    return start;
  };
  section(location < 0 ? dataBytes : 0);
  const keywordsAt = section(KEYWORD_BYTES * bytes.readUInt16LE(AT.keywords));
  // The last is for a logger.
  const semaphoresAt = isModern ? section(SEMAPHORE_BYTES * (semaphores + 1)) : undefined;
  section(version === '1.05' ? SEMAPHORE_NAME_BYTES * semaphores : 0);
  // Then come the writers, and each semaphore's control and status.
  const [readersAt] = [0, 1, 2, 3].map(() => section(4 * semaphores));
  section(64 * bytes.readUInt16LE(AT.traces));
  section((imageType & TEMPORAL_RING_MASK) === TEMPORAL_RING ? 40 * (size[2] ?? 0) : 0);
  section(48 * history);
  section(dataBytes * history);

  const extents = (isRing ? size.slice(0, 2) : size).toReversed().filter((extent) => extent !== 1);
  return {
    version,
    name: textAt(bytes, AT.name, 80),
    type,
    shape: extents.length > 0 ? extents : [1],
    slices: isRing ? size[2] : 1,
    location,
    creator: bytes.readInt32LE(AT.creator),
    semaphores,
    keywordsAt,
    semaphoresAt,
    readersAt,
    fileBytes: end,
  };
}
