// safetensors: an 8-byte length, a JSON header, then little-endian data. Tensors are float32 once read.
import { z } from 'zod';
import { FormatError } from './format-error.js';

const MAX_HEADER_BYTES = 1_000_000;
const ARRAY_TYPES = new Map(
  Object.entries({ F32: Float32Array, F64: Float64Array, I64: BigInt64Array, I32: Int32Array, U8: Uint8Array }),
);

export interface Safetensors {
  metadata: Record<string, string>;
  tensors: Record<string, { shape: number[]; data: Float32Array }>;
  /** Whole files, which are kept as U8 tensors whose names begin with `file.`. */
  files?: Record<string, Uint8Array>;
}

const count = z.int().nonnegative();
const headerSchema = z.object({ __metadata__: z.record(z.string(), z.string()).default({}) }).loose();
const entrySchema = z.object({ dtype: z.string(), shape: z.array(count), data_offsets: z.tuple([count, count]) });

function parseHeader(text: string): {
  metadata: Safetensors['metadata'];
  entries: Record<string, z.infer<typeof entrySchema>>;
} {
  try {
    const { __metadata__: metadata, ...rest } = headerSchema.parse(JSON.parse(text));
    return { metadata, entries: z.record(z.string(), entrySchema).parse(rest) };
  } catch {
    throw new FormatError('the safetensors header is damaged');
  }
}

export const isSafetensors = (file: Uint8Array): boolean => file[7] === 0 && file[8] === '{'.charCodeAt(0);

export function readSafetensors(file: Uint8Array): Safetensors {
  const bytes = Buffer.from(file.buffer, file.byteOffset, file.byteLength);
  const headerBytes = bytes.length < 8 ? Infinity : Number(bytes.readBigUInt64LE());
  if (headerBytes > MAX_HEADER_BYTES) throw new FormatError('this is not a safetensors file');
  const { metadata, entries } = parseHeader(bytes.toString('utf8', 8, 8 + headerBytes));
  const body = bytes.subarray(8 + headerBytes);
  let claimed = 0;
  const files: [string, Uint8Array][] = [];
  const tensors = Object.entries(entries).flatMap(([name, { dtype, shape, data_offsets: offsets }]) => {
    const [begin, end] = offsets;
    const Stored = ARRAY_TYPES.get(dtype);
    if (!Stored)
      throw new FormatError(`tensor ${JSON.stringify(name)} is ${JSON.stringify(dtype)}; save it as float32`);
    if (end - begin !== shape.reduce((size, extent) => size * extent, Stored.BYTES_PER_ELEMENT)) {
      throw new FormatError(`tensor ${JSON.stringify(name)} does not have the size of its shape`);
    }
    // The total also stops overlapping tensors from multiplying a small file in memory.
    claimed += end - begin;
    if (Math.max(end, claimed) > body.length) throw new FormatError('the safetensors data are cut short');
    // A copy, because the bytes need not be aligned.
    const stored = new Stored(new Uint8Array(body.subarray(begin, end)).buffer);
    if (stored instanceof Uint8Array && name.startsWith('file.')) {
      files.push([name, stored]);
      return [];
    }
    return [
      [
        name,
        { shape, data: stored instanceof Float32Array ? stored : Float32Array.from<number | bigint>(stored, Number) },
      ] as const,
    ];
  });
  return {
    metadata,
    tensors: Object.fromEntries(tensors),
    ...(files.length > 0 && { files: Object.fromEntries(files) }),
  };
}

export function writeSafetensors({ metadata, tensors, files = {} }: Safetensors): Uint8Array {
  const all = [
    ...Object.entries(tensors).map(([name, tensor]) => ({ name, dtype: 'F32', ...tensor })),
    ...Object.entries(files).map(([name, data]) => ({ name, dtype: 'U8', shape: [data.length], data })),
  ];
  let offset = 0;
  const entries = all.map(({ name, dtype, shape, data }) => {
    offset += data.byteLength;
    return [name, { dtype, shape, data_offsets: [offset - data.byteLength, offset] }] as const;
  });
  const json = Buffer.from(JSON.stringify({ __metadata__: metadata, ...Object.fromEntries(entries) }));
  const header = Buffer.alloc(8 + Math.ceil(json.length / 8) * 8, ' ');
  header.writeBigUInt64LE(BigInt(header.length - 8));
  json.copy(header, 8);
  const bodies = all.map(({ data }) => new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
  return Buffer.concat([header, ...bodies]);
}
