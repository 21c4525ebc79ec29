import { expect } from 'vitest';
import { type Arrays, Engine, mapValues, type Program, Random, runEagerly, sizeOf } from '../../src/compute/index.js';

type Numbers = Float32Array | number[];

export const sum = (values: Numbers): number => [...values].reduce((total, value) => total + value, 0);
export const norm = (values: Numbers): number => Math.sqrt(sum([...values].map((value) => value * value)));
export const difference = (a: Numbers, b: Numbers): number[] => [...a].map((value, index) => value - b[index]);
export const relativeError = (actual: Numbers, expected: Numbers): number =>
  norm(difference(actual, expected)) / norm(expected);

export async function runOnce<In extends string, Out extends string>(
  program: Program<In, Out>,
  inputs: Arrays<In>,
): Promise<Arrays<Out>> {
  return (await new Engine().compile(program)).run(inputs);
}

/** On random inputs, except those given. */
export async function expectEqualToEager<In extends string, Out extends string>(
  program: Program<In, Out>,
  given: Partial<Arrays<In>> = {},
): Promise<void> {
  const random = new Random(1);
  const inputs = mapValues(program.inputs, (shape, name) => given[name] ?? random.normals(sizeOf(shape), 0.1));
  const recorded = await runOnce(program, inputs);
  for (const [name, expected] of Object.entries<Float32Array>(runEagerly(program, inputs))) {
    expect(relativeError(recorded[name as Out], expected), name).toBeLessThan(1e-4);
  }
}
