// JSON-RPC 2.0 messages as JSON text or as plain MessagePack.
import { Packr } from 'msgpackr';
import type { StreamName } from './methods.js';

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
export interface WireArray {
  dtype: 'float32';
  shape: number[];
  data: Uint8Array | string;
}

export interface StreamData {
  name: StreamName;
  frame: number;
  array: WireArray;
}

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

export function decodeMessage(bytes: Buffer, encoding: Encoding): unknown {
  try {
    return encoding === 'json' ? JSON.parse(bytes.toString()) : packr.unpack(bytes);
  } catch {
    throw new RpcError(ERROR_CODES.parse, `the message is not valid ${encoding === 'json' ? 'JSON' : 'MessagePack'}`);
  }
}

export function toWireArray(values: Float32Array, shape: number[], encoding: Encoding): WireArray {
  const bytes = Buffer.from(values.buffer, values.byteOffset, values.byteLength);
  return { dtype: 'float32', shape, data: encoding === 'json' ? bytes.toString('base64') : bytes };
}

export function fromWireArray({ data }: WireArray): Float32Array {
  // A copy, because decoded bytes need not be aligned.
  return new Float32Array(new Uint8Array(typeof data === 'string' ? Buffer.from(data, 'base64') : data).buffer);
}
