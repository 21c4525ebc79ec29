// Blocks of float64, and their products in the runtime's BLAS. The decompositions beside this file are built on them.
import { Tensor } from '#onnxruntime';
// The public session answers only by promise, and these products are also needed while a program is being recorded.
import { type Binding, binding, initOrt } from '#onnxruntime-binding';
import { Model } from './onnx-model.js';
// It turns the runtime's telemetry off.
import './onnx-runtime.js';

const [DOUBLE, INT_ATTRIBUTE] = [11, 2];
const BAND_ROWS = 192;

/** A matrix whose rows lie `stride` apart, so that it may be a view of part of another. */
export class Dense {
  constructor(
    readonly rows: number,
    readonly columns: number,
    readonly values: Float64Array = new Float64Array(rows * columns),
    readonly stride = columns,
  ) {}

  static of(rows: ArrayLike<number>[]): Dense {
    const dense = new Dense(rows.length, rows[0].length);
    rows.forEach((row, index) => dense.row(index).set(row));
    return dense;
  }

  row(index: number): Float64Array {
    return this.values.subarray(index * this.stride, index * this.stride + this.columns);
  }

  eachRow(): Float64Array[] {
    return Array.from({ length: this.rows }, (_, index) => this.row(index));
  }

  /** A view. */
  block(top: number, left: number, rows = this.rows - top, columns = this.columns - left): Dense {
    return new Dense(rows, columns, this.values.subarray(top * this.stride + left), this.stride);
  }

  /** Adds `weight` times the other, in place. */
  add(other: Dense, weight = 1): this {
    for (let row = 0; row < this.rows; row++) addScaled(this.row(row), other.row(row), weight);
    return this;
  }

  /** As `add`, of an A·Bᵀ that is known to be symmetric. Only the lower triangle is made right, for half the work. */
  addLower(a: Dense, b: Dense, weight = 1): this {
    for (let top = 0; top < this.rows; top += BAND_ROWS) {
      const end = Math.min(top + BAND_ROWS, this.rows);
      const band = product(a.block(top, 0, end - top), b.block(0, 0, end), 'transposed');
      this.block(top, 0, end - top, end).add(band, weight);
    }
    return this;
  }

  /** Copies the lower triangle over the upper one. */
  mirror(): this {
    const { rows, values, stride } = this;
    for (let i = 0; i < rows; i++) for (let k = 0; k < i; k++) values[k * stride + i] = values[i * stride + k];
    return this;
  }

  transpose(): Dense {
    const { rows, columns, values, stride } = this;
    const turned = new Dense(columns, rows);
    for (let i = 0; i < rows; i++)
      for (let k = 0; k < columns; k++) turned.values[k * rows + i] = values[i * stride + k];
    return turned;
  }
}

export function addScaled(sum: Float64Array, row: Float64Array, weight: number): void {
  for (let index = 0; index < row.length; index++) sum[index] += weight * row[index];
}

/** Two sums, because one would wait on each addition. */
export function inner(a: Float64Array, b: Float64Array, length = a.length): number {
  let even = length % 2 ? a[length - 1] * b[length - 1] : 0;
  let odd = 0;
  for (let index = 1; index < length; index += 2) {
    even += a[index - 1] * b[index - 1];
    odd += a[index] * b[index];
  }
  return even + odd;
}

/** In place. It returns the length that the row had. */
export function normalise(row: Float64Array): number {
  const length = Math.sqrt(inner(row, row));
  if (length > 0) for (let index = 0; index < row.length; index++) row[index] /= length;
  return length;
}

const sessions: Binding.InferenceSession[] = [];

function startGemm(transB: number): Binding.InferenceSession {
  const port = (name: string): object => ({ name, type: { tensorType: { elemType: DOUBLE } } });
  const attribute = [{ name: 'transB', int: transB, type: INT_ATTRIBUTE }];
  const node = [{ opType: 'Gemm', input: ['a', 'b'], output: ['c'], attribute }];
  const graph = { name: 'product', node, input: [port('a'), port('b')], output: [port('c')] };
  const model = new Uint8Array(Model.encode({ irVersion: 9, opsetImport: [{ version: 18 }], graph }).finish());
  initOrt();
  const session = new binding.InferenceSession();
  // Without a callback among its options, the session is built before this returns. An arena would keep its peak.
  const options = {
    intraOpNumThreads: 1,
    interOpNumThreads: 1,
    enableCpuMemArena: false,
    logSeverityLevel: 3,
  } as const;
  void session.loadModel(model.buffer, 0, model.length, options);
  return session;
}

function tensorOf(matrix: Dense): Tensor {
  const { rows, columns, stride } = matrix;
  const { values } = stride === columns ? matrix : Dense.of(matrix.eachRow());
  return new Tensor(values.subarray(0, rows * columns), [rows, columns]);
}

/** A·B, or A·Bᵀ. */
export function product(a: Dense, b: Dense, form: 'plain' | 'transposed' = 'plain'): Dense {
  const transB = Number(form === 'transposed');
  const result = new Dense(a.rows, transB ? b.rows : b.columns);
  if (a.columns > 0 && result.values.length > 0)
    (sessions[transB] ??= startGemm(transB)).run({ a: tensorOf(a), b: tensorOf(b) }, { c: tensorOf(result) }, {});
  return result;
}
