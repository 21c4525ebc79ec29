// JSON-RPC 2.0 messages as JSON text or as plain MessagePack.
import { Packr } from 'msgpackr/pack';
import { z } from 'zod';
import { stream } from './models.js';

export const ERROR_CODES = {
  parse: -32700,
  invalidRequest: -32600,
  unknownMethod: -32601,
  invalidParams: -32602,
  internal: -32603,
  unauthorised: -32001,
  refused: -32002,
} as const;

export class RpcError extends Error {
  constructor(
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

export type Encoding = 'json' | 'msgpack';

/** `data` is little-endian: raw bytes in MessagePack, base64 in JSON. */
const wireArray = z.object({
  dtype: z.literal('float32'),
  shape: z.array(z.int().nonnegative()).max(8),
  data: z.union([z.base64(), z.instanceof(Uint8Array<ArrayBufferLike>)]),
});

/** Where a method takes an array, a list of numbers or of rows will do too. */
export const arrayParam = z.union(
  [z.array(z.number()), z.array(z.array(z.number())), wireArray],
  'must be a list of finite numbers, a list of rows, or a float32 array',
);
export const streamData = z.object({ name: stream, frame: z.int(), ageMs: z.number(), array: wireArray });

export type WireArray = z.infer<typeof wireArray>;
export type ArrayParam = z.infer<typeof arrayParam>;
export type StreamData = z.infer<typeof streamData>;

// Without these, other languages' decoders meet msgpackr's private extensions.
const packr = new Packr({
  useRecords: false,
  encodeUndefinedAsNil: true,
  structuredClone: false,
  int64AsType: 'number',
});

export function encodeMessage(message: object, encoding: Encoding): string | Uint8Array {
  return encoding === 'json' ? JSON.stringify(message) : packr.pack(message);
}

export function decodeMessage(bytes: Buffer | Uint8Array | string, encoding: Encoding): unknown {
  try {
    return encoding === 'json' ? JSON.parse(bytes.toString()) : packr.unpack(bytes as Uint8Array);
  } catch {
    throw new RpcError(ERROR_CODES.parse, `the message is not valid ${encoding === 'json' ? 'JSON' : 'MessagePack'}`);
  }
}

export function toWireArray(values: Float32Array, shape = [values.length], encoding: Encoding = 'json'): WireArray {
  const bytes = Buffer.from(values.buffer, values.byteOffset, values.byteLength);
  return { dtype: 'float32', shape, data: encoding === 'json' ? bytes.toString('base64') : bytes };
}

export function fromWireArray(array: ArrayParam): Float32Array {
  if (Array.isArray(array)) return Float32Array.from(array.flat());
  // A copy, because decoded bytes need not be aligned.
  const bytes = new Uint8Array(typeof array.data === 'string' ? Buffer.from(array.data, 'base64') : array.data);
  if (bytes.length !== array.shape.reduce((size, extent) => size * extent, 4)) {
    throw new RpcError(
      ERROR_CODES.invalidParams,
      `${bytes.length} bytes are not a float32 array of shape [${array.shape.join(', ')}]`,
    );
  }
  return new Float32Array(bytes.buffer);
}

export function shapeOf(array: ArrayParam): number[] {
  if (!Array.isArray(array)) return array.shape;
  return Array.isArray(array[0]) ? [array.length, array[0].length] : [array.length];
}
