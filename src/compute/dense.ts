// Blocks of float64, and their products. The decompositions beside this file are built on them.
import { Tensor } from 'onnxruntime-common';
import { type Form, gemm, type Weight } from './gemm.js';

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

  static from(rows: number, columns: number, entry: (row: number, column: number) => number): Dense {
    const values = new Float64Array(rows * columns);
    for (let i = 0; i < rows; i++) for (let k = 0; k < columns; k++) values[i * columns + k] = entry(i, k);
    return new Dense(rows, columns, values);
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

  /** Without gaps between its rows. */
  copy(): Dense {
    return new Dense(this.rows, this.columns).set(this);
  }

  set(other: Dense): this {
    for (let row = 0; row < this.rows; row++) this.row(row).set(other.row(row));
    return this;
  }

  /** A copy, with each row times its factor. */
  scaled(factors: number[]): Dense {
    const scaled = new Dense(this.rows, this.columns);
    factors.forEach((factor, row) => addScaled(scaled.row(row), this.row(row), factor));
    return scaled;
  }

  addProduct(a: Dense, b: Dense, form: Form = 'AB', weight: Weight = 1): this {
    if ([this, a].some(({ rows, columns }) => rows * columns === 0)) return this;
    const sum = packed(this);
    gemm(tensorOf(sum), tensorOf(packed(a)), tensorOf(packed(b)), form, weight);
    return sum === this ? this : this.set(sum);
  }

  /** Adds an A·Bᵀ that is known to be symmetric. Only the lower triangle is made right, for half the work. */
  addLower(a: Dense, b: Dense, weight: Weight = 1): this {
    const right = packed(b);
    for (let top = 0; top < this.rows; top += BAND_ROWS) {
      const end = Math.min(top + BAND_ROWS, this.rows);
      this.block(top, 0, end - top, end).addProduct(a.block(top, 0, end - top), right.block(0, 0, end), 'ABᵀ', weight);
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
    return Dense.from(columns, rows, (row, column) => values[column * stride + row]);
  }
}

const packed = (matrix: Dense): Dense => (matrix.stride === matrix.columns ? matrix : matrix.copy());
const tensorOf = ({ rows, columns, values }: Dense): Tensor =>
  new Tensor(values.subarray(0, rows * columns), [rows, columns]);

export const product = (a: Dense, b: Dense, form: Form = 'AB'): Dense =>
  new Dense(form === 'AᵀB' ? a.columns : a.rows, form === 'ABᵀ' ? b.rows : b.columns).addProduct(a, b, form);

/** The lower triangle of an A·Bᵀ that is known to be symmetric. */
export const lowerProduct = (a: Dense, b: Dense): Dense => new Dense(a.rows, a.rows).addLower(a, b);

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
