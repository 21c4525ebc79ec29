import { expect, it } from 'vitest';
import { relativeError } from '../../tests/support/numbers.js';
import { Engine, Matrix, Random, solveSymmetric } from '../compute/index.js';
import { normalEquations, solveRidge } from './ridge.js';

it('solves the normal equations as a decomposition does, also for an output that is always zero', async () => {
  const random = new Random(1);
  const inputs = Array.from({ length: 2500 }, () =>
    random.normals(30).map((value, input) => value / (1 + input) + 0.5),
  );
  const outputs = inputs.map((x) => Float32Array.of(x[0] - x[20] + random.normal(), 3 * x[5], 0));
  const [x, y] = [new Matrix(inputs), new Matrix(outputs)];
  const gram = x.transpose().mmul(x);
  const expected = solveSymmetric(gram.add(Matrix.eye(30).mul((0.1 * gram.trace()) / 30)), y.transpose().mmul(x));
  const [samples, size, engine] = [
    inputs.map((input, row) => ({ input, output: outputs[row] })),
    { inputs: 30, outputs: 3 },
    new Engine(),
  ];
  const parts = [
    await normalEquations(samples.slice(0, 300), size, engine),
    await normalEquations(samples.slice(300), size, engine),
  ];
  expect(relativeError(solveRidge(parts, size, 0.1), expected.to1DArray())).toBeLessThan(1e-4);
});
