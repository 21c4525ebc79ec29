// Serialises a graph as an ONNX model. Only what the outputs depend on is written.
import type { Attribute, Value } from './graph.js';
import { FLOAT, Model } from './onnx-model.js';

const DATA_TYPES = { Float32Array: FLOAT, Uint8Array: 2, Int8Array: 3, BigInt64Array: 7 };
const EXTENSIONS = 'com.microsoft';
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
  const opsets = new Map([['', 18]]);

  // The same work is written once, however often the program asked for it.
  const byContent = new Map<string, string>();

  function emit(value: Value): string {
    const known = names.get(value);
    if (known) return known;
    const { op, shape, attributes, data } = value;
    const input = value.inputs.map(emit);
    const rawData = data && new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
    const dataType = data && DATA_TYPES[data[Symbol.toStringTag]];
    const name = `v${names.size}`;
    const bytes = rawData && (rawData.length > MOST_BYTES_COMPARED ? name : Buffer.from(rawData).toString('base64'));
    const content = JSON.stringify([op, shape, input, attributes, dataType, bytes]);
    const twin = byContent.get(content);
    names.set(value, twin ?? name);
    if (twin) return twin;
    byContent.set(content, name);
    const [opType, domain] = op.startsWith(EXTENSIONS) ? [op.slice(EXTENSIONS.length + 1), EXTENSIONS] : [op];
    if (domain) opsets.set(domain, 1);
    if (data) initializer.push({ name, dims: shape, dataType, rawData });
    else
      nodes.push({ opType, domain, input, output: [name], attribute: Object.entries(attributes).map(encodeAttribute) });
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
  const opsetImport = [...opsets].map(([domain, version]) => ({ domain, version }));
  return Model.encode({ irVersion: 9, opsetImport, graph }).finish();
}
