// A pyramid's mask is separable, so the field on the detector is A·E·Aᵀ for one fixed complex matrix A, with no FFT.
// 2A is C + iH. C only copies the pupil to its two places, which leaves one real product per part of the field.
import * as tf from '@tensorflow/tfjs';
import { eachPart, type Field } from '../field.js';
import { alongY } from './line-products.js';
import { skeletonOfColumns } from './skeleton.js';

// Columns of H. With fewer, the sums that join the two images cost more than the products that they spare.
const LEAST_TO_SHARE = 60;

/** `C · copied + sign · H · lines`, in any shape. */
type Diffraction = (copied: tf.Tensor, lines: tf.Tensor, sign: number) => tf.Tensor;

/** A number stands for so many rows of zeros. Joined flat, or the runtime would move a transposition past the join. */
function stacked(rows: (tf.Tensor | number)[], width: number): tf.Tensor {
  const pieces = rows.map((piece) => (typeof piece === 'number' ? tf.zeros([piece * width]) : tf.reshape(piece, [-1])));
  return tf.concat(pieces.filter(({ size }) => size > 0));
}

/** Along either axis of the padded plane, in samples. */
export interface Layout {
  size: number;
  pupilPixels: number;
  /** The low edges of the low and the high image. */
  starts: number[];
  /** In rising order. */
  readOut: number[];
}

/**
 * The apex lies between four samples. H is constant along its diagonals, and every second one is zero.
 * So with the rows taken in pairs, a quarter of it does it all.
 */
export class Propagator {
  /** How many rows are taken together. */
  readonly stride: number;
  /** Those that it gives, which include those read out. */
  readonly samples: number[];
  /** H, from the first of each group of the pupil's rows to the first of each group of samples. */
  readonly hilbert: number[][];
  /** For each entry of that: how far its sample lies from the nearer image of its row. */
  readonly distances: number[][];

  constructor(
    private readonly layout: Layout,
    needsDistances: boolean,
  ) {
    const { size, pupilPixels, starts, readOut } = layout;
    const [low, high] = starts;
    // Where the images touch, one pair of samples lies in both, and has no nearer one.
    const isPaired = pupilPixels % 2 === 0 && (high - low) % 2 === 0 && !(needsDistances && high - low === pupilPixels);
    const stride = (this.stride = isPaired ? 2 : 1);
    const firsts = [...new Set(readOut.map((sample) => sample - ((sample - low + 1) & (stride - 1))))];
    this.samples = firsts.flatMap((first) => [first, first + 1].slice(0, stride));
    const rows = Array.from({ length: pupilPixels / stride }, (_, row) => stride * row);
    // Σ sin(2πkt / size) over the half-integers k on one side of the apex.
    const kernel = (t: number): number => (t % 2 === 0 ? 0 : 2 / (size * Math.sin((Math.PI * t) / size)));
    this.hilbert = firsts.map((first) => rows.map((row) => kernel(first - row - high) - kernel(first - row - low)));
    const middle = (low + pupilPixels + high - stride) / 2;
    this.distances = firsts.map((first) => rows.map((row) => first - row - (first < middle ? low : high)));
  }

  /** From a field to 4·A·E·Aᵀ, turned: [x, y]. Each of `moreRows` is added to H, and copies nothing. */
  through(moreRows: number[][] = []): (field: Field) => Field {
    const diffract = (moreRows.length === 0 && this.sharedByBothImages()) || this.direct(moreRows);
    const pass = ({ real, imaginary }: Field): Field =>
      eachPart({ real: diffract(real, imaginary, -1), imaginary: diffract(imaginary, real, 1) }, (part) =>
        tf.reshape(part, [-1, real.shape[1]!]),
      );
    return (field) => pass(eachPart(pass(field), (part) => tf.transpose(part)));
  }

  private direct(moreRows: number[][]): Diffraction {
    const { samples, stride } = this;
    const { pupilPixels, starts } = this.layout;
    const matrix = tf.tensor([...this.hilbert, ...moreRows]);
    const [low, high] = starts.map((start) => samples.indexOf(start));
    const [between, after] = [high - low, samples.length + stride * moreRows.length - high].map(
      (rows) => rows - pupilPixels,
    );
    return (copied, lines, sign) =>
      alongY(tf.mul(matrix, sign), lines, stacked([low, copied, between, copied, after], lines.shape[1]!));
  }

  /** H about the high image is minus H about the low one, but for the smooth light that each throws on the other. */
  private sharedByBothImages(): Diffraction | undefined {
    const { samples, hilbert } = this;
    const { pupilPixels, starts } = this.layout;
    const [half, groups] = [samples.length / 2, hilbert.length / 2];
    const isRepeated = samples.slice(half).every((sample, index) => sample - samples[index] === starts[1] - starts[0]);
    if (hilbert[0].length < LEAST_TO_SHARE || groups % 1 !== 0 || !isRepeated) return undefined;
    const near = hilbert.slice(0, groups);
    const far = near.map((row, i) => row.map((entry, j) => entry + hilbert[groups + i][j]));
    const { narrowed, basis } = skeletonOfColumns(far);
    const [ofLow, spread, narrow] = [near, narrowed(far), basis].map((matrix) => tf.tensor(matrix));
    const before = samples.indexOf(starts[0]);
    return (copied, lines, sign) => {
      const diffracted = alongY(tf.mul(ofLow, sign), lines);
      const copy = tf.reshape(
        stacked([before, copied, half - before - pupilPixels], lines.shape[1]!),
        diffracted.shape,
      );
      const high = alongY(tf.mul(spread, sign), alongY(narrow, lines), tf.sub(copy, diffracted));
      return tf.concat([tf.add(copy, diffracted), high]);
    };
  }
}
