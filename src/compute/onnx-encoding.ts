// Serialises a graph as an ONNX model. Only what the outputs depend on is written.
import protobuf from 'protobufjs';
import type { Attribute, Value } from './graph.js';

// The fields of onnx.proto that we write, under their official numbers.
const Model = protobuf
  .parse(
    `syntax = "proto2";
    message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated OperatorSet opsetImport = 8; }
    message OperatorSet { optional string domain = 1; optional int64 version = 2; }
    message Graph { repeated Node node = 1; optional string name = 2; repeated Tensor initializer = 5;
      repeated Port input = 11; repeated Port output = 12; }
    message Node { repeated string input = 1; repeated string output = 2; optional string opType = 4;
      repeated Attribute attribute = 5; optional string domain = 7; }
    message Attribute { optional string name = 1; optional float float = 2; optional int64 int = 3;
      repeated int64 ints = 8; optional int32 type = 20; }
    message Tensor { repeated int64 dims = 1; optional int32 dataType = 2; optional string name = 8;
      optional bytes rawData = 9; }
    message Port { optional string name = 1; optional Type type = 2; }
    message Type { optional TensorType tensorType = 1; }
    message TensorType { optional int32 elemType = 1; optional Shape shape = 2; }
    message Shape { repeated Dimension dim = 1; }
    message Dimension { optional int64 dimValue = 1; }`,
  )
  .root.lookupType('Model');

const FLOAT = 1;
const INT64 = 7;
// Enough for the indices of a convolution's tiles. Larger constants are weights, which do not repeat.
const MOST_BYTES_COMPARED = 2 ** 15;

function encodeAttribute([name, attribute]: [string, Attribute]): object {
  return { name, ...attribute, type: 'float' in attribute ? 1 : 'int' in attribute ? 2 : 7 };
}

function encodePort([name, { shape }]: [string, Value]): object {
  return { name, type: { tensorType: { elemType: FLOAT, shape: { dim: shape.map((dimValue) => ({ dimValue })) } } } };
}

/** Inputs and outputs share ONNX's one namespace, and a program may well return `weights` for `weights`. */
export const outputName = (name: string): string => `out.${name}`;

export function encodeOnnx(inputs: Record<string, Value>, outputs: Record<string, Value>): Uint8Array {
  const names = new Map(Object.entries(inputs).map(([name, value]) => [value, name]));
  const nodes: object[] = [];
  const initializer: object[] = [];

  // The same work is written once, however often the program asked for it.
  const byContent = new Map<string, string>();

  function emit(value: Value): string {
    const known = names.get(value);
    if (known) return known;
    const { op, shape, attributes, data } = value;
    const input = value.inputs.map(emit);
    const rawData = data && new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    const name = `v${names.size}`;
    const bytes = rawData && (rawData.length > MOST_BYTES_COMPARED ? name : Buffer.from(rawData).toString('base64'));
    const content = JSON.stringify([op, shape, input, attributes, bytes]);
    const twin = byContent.get(content);
    names.set(value, twin ?? name);
    if (twin) return twin;
    byContent.set(content, name);
    if (data) initializer.push({ name, dims: shape, dataType: data instanceof Float32Array ? FLOAT : INT64, rawData });
    else nodes.push({ opType: op, input, output: [name], attribute: Object.entries(attributes).map(encodeAttribute) });
    return name;
  }

  const results = Object.entries(outputs).map(([name, value]): [string, Value] => [outputName(name), value]);
  for (const [name, value] of results) nodes.push({ opType: 'Identity', input: [emit(value)], output: [name] });
  const graph = {
    name: 'program',
    node: nodes,
    initializer,
    input: Object.entries(inputs).map(encodePort),
    output: results.map(encodePort),
  };
  return Model.encode({ irVersion: 9, opsetImport: [{ domain: '', version: 18 }], graph }).finish();
}
