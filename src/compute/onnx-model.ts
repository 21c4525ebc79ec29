// The ONNX file format, as far as we write it and must look into a user's model.
import protobuf from 'protobufjs';
import { ValidationError } from '../errors.js';

// Fields of onnx.proto, under their official numbers.
export const Model = protobuf
  .parse(
    `syntax = "proto2";
    message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated OperatorSet opsetImport = 8;
      repeated Entry metadataProps = 14; repeated Function functions = 25; }
    message Entry { optional string key = 1; optional string value = 2; }
    message OperatorSet { optional string domain = 1; optional int64 version = 2; }
    message Function { repeated Node node = 7; repeated Attribute attributeProto = 11; }
    message Graph { repeated Node node = 1; optional string name = 2; repeated Tensor initializer = 5;
      repeated Port input = 11; repeated Port output = 12; repeated SparseTensor sparseInitializer = 15; }
    message Node { repeated string input = 1; repeated string output = 2; optional string opType = 4;
      repeated Attribute attribute = 5; optional string domain = 7; }
    message Attribute { optional string name = 1; optional float float = 2; optional int64 int = 3;
      optional Tensor t = 5; optional Graph g = 6; repeated int64 ints = 8; repeated Tensor tensors = 10;
      repeated Graph graphs = 11; optional int32 type = 20; optional SparseTensor sparseTensor = 22;
      repeated SparseTensor sparseTensors = 23; }
    message Tensor { repeated int64 dims = 1; optional int32 dataType = 2; optional string name = 8;
      optional bytes rawData = 9; repeated Entry externalData = 13; }
    message SparseTensor { optional Tensor values = 1; optional Tensor indices = 2; }
    message Port { optional string name = 1; optional Type type = 2; }
    message Type { optional TensorType tensorType = 1; }
    message TensorType { optional int32 elemType = 1; optional Shape shape = 2; }
    message Shape { repeated Dimension dim = 1; }
    message Dimension { optional int64 dimValue = 1; }`,
  )
  .root.lookupType('Model');

export const FLOAT = 1;
const METADATA_FIELD = 14;

type Entry = Record<'key' | 'value', string>;

interface DecodedPort {
  name: string;
  type: { tensorType: { elemType: number; shape: { dim: { dimValue: unknown }[] } | null } | null } | null;
}

interface DecodedModel {
  graph: { input: DecodedPort[]; output: DecodedPort[]; initializer: { name: string }[] } | null;
  metadataProps: Entry[];
}

export interface OnnxPort {
  name: string;
  isFloat32: boolean;
  /** An extent that the model leaves open is 0. */
  shape: number[];
}

const portOf = ({ name, type }: DecodedPort): OnnxPort => ({
  name,
  isFloat32: type?.tensorType?.elemType === FLOAT,
  shape: type?.tensorType?.shape?.dim.map(({ dimValue }) => Math.max(0, Number(dimValue))) ?? [],
});

/** In any part of a decoded model, such as a branch or a function. */
function namesOutsideFile(part: unknown): boolean {
  if (typeof part !== 'object' || part === null || ArrayBuffer.isView(part)) return false;
  const { externalData = [], opType } = part as { externalData?: Entry[]; opType?: string };
  return externalData.length > 0 || opType === 'EPContext' || Object.values(part).some(namesOutsideFile);
}

/** Refuses one that would have the runtime read other files. */
export function inspectOnnx(
  file: Uint8Array,
): Record<'inputs' | 'outputs', OnnxPort[]> & { metadata: Record<string, string> } {
  let model: DecodedModel | undefined;
  try {
    model = Model.decode(file) as unknown as DecodedModel;
  } catch {
    // As one without a graph.
  }
  if (!model?.graph) throw new ValidationError('it is neither safetensors nor a whole ONNX model');
  if (namesOutsideFile(model))
    throw new ValidationError('its weights are in outside data files; export it as one file, with external_data=False');
  const constants = new Set(model.graph.initializer.map(({ name }) => name));
  return {
    inputs: model.graph.input.filter(({ name }) => !constants.has(name)).map(portOf),
    outputs: model.graph.output.map(portOf),
    metadata: Object.fromEntries(model.metadataProps.map(({ key, value }) => [key, value])),
  };
}

/** Over its own. The rest is copied as it is, since most of it is not in our schema. */
export function withMetadata(file: Uint8Array, metadata: Record<string, string>): Uint8Array {
  const merged = { ...inspectOnnx(file).metadata, ...metadata };
  const [reader, kept] = [protobuf.Reader.create(file), [] as Uint8Array[]];
  while (reader.pos < reader.len) {
    const [start, tag] = [reader.pos, reader.uint32()];
    reader.skipType(tag & 7);
    if (tag >>> 3 !== METADATA_FIELD) kept.push(file.subarray(start, reader.pos));
  }
  const metadataProps = Object.entries(merged).map(([key, value]) => ({
    key,
    value,
  }));
  return Buffer.concat([...kept, Model.encode({ metadataProps }).finish()]);
}
