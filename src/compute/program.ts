// The seam between arithmetic and the engines that run it. A program knows nothing of engines.
import type { DataType, Tensor } from '@tensorflow/tfjs';

export type Shape = readonly number[];
export type Arrays<Name extends string> = Record<Name, Float32Array>;

/** A pure function of float32 tensors with static shapes. Random draws and optimiser state are inputs. */
export interface Program<In extends string = string, Out extends string = string> {
  inputs: Record<In, Shape>;
  run(inputs: Record<In, Tensor>): Record<Out, Tensor>;
  /** The same work in parts, if `chain` made it. */
  chain?: { stages: Program[]; results: Record<Out, string> };
}

/** Values are numbered by the step that makes them, and each step makes one. */
export interface Tape {
  steps: (
    | { input: string }
    | { constant: Float32Array; shape: Shape; dtype: DataType }
    | { kernel: string; operands: Record<string, number>; attributes: unknown }
    | { resultOf: number; index: number }
  )[];
  outputs: Record<string, number>;
}

/** A program reduced to plain data, so that one thread can record it and another run it. */
export interface RecordedProgram<In extends string = string, Out extends string = string> {
  /** An ONNX model or, for the `tensorflow` engine, the kernels as TensorFlow.js called them. */
  body: Uint8Array | Tape;
  inputs: Record<In, Shape>;
  outputs: Record<Out, Shape>;
}

export interface Executable<In extends string = string, Out extends string = string> {
  /** Inputs are not copied, and must stay as they are until it resolves. An `Engine`'s results belong to the caller. */
  run(inputs: Arrays<In>): Promise<Arrays<Out>>;
  release(): Promise<void>;
}

/** What an engine makes of a recording. */
export interface Runner {
  /** Fills `results`, and has done so when it returns. */
  run(inputs: Arrays<string>, results: Arrays<string>): void;
  release(): void;
}

export function defineProgram<In extends string, Out extends string>(
  inputs: Record<In, Shape>,
  run: (inputs: Record<In, Tensor>) => Record<Out, Tensor>,
): Program<In, Out> {
  return { inputs, run };
}

/**
 * Programs in a row, each of which takes what any before it gave. `results` says what they call each output.
 * A stage that many programs have, such as a calibration's matrices, is then loaded only once.
 */
export function chain<In extends string, Out extends string>(
  stages: [Program<In>, ...Program[]],
  results: Record<Out, string>,
): Program<In, Out> {
  const run = (inputs: Record<string, Tensor>): Record<Out, Tensor> => {
    const all = (stages as Program[]).reduce((known, stage) => ({ ...known, ...stage.run(known) }), inputs);
    return mapValues(results, (name) => all[name]);
  };
  return { inputs: stages[0].inputs, run, chain: { stages, results } };
}

export const zerosFor = <Name extends string>(shapes: Record<Name, Shape>): Arrays<Name> =>
  mapValues(shapes, (shape) => new Float32Array(sizeOf(shape)));

export function sizeOf(shape: Shape): number {
  return shape.reduce((product, extent) => product * extent, 1);
}

export function mapValues<Key extends string, From, To>(
  source: Record<Key, From>,
  convert: (value: From, key: Key) => To,
): Record<Key, To> {
  const result = {} as Record<Key, To>;
  for (const key in source) result[key] = convert(source[key], key);
  return result;
}
