// 3 × 3 "same" convolutions by Winograd's F(6 × 6, 3 × 3) (Lavin and Gray 2016), which takes a fifth of the multiplications.
// Images are [y, x, sample, channel] and filters [in, out, 3, 3]. With the pixels outermost, cutting tiles copies
// whole rows, every transform is a matrix product, and nothing is transposed.
import { inverse } from 'ml-matrix';
import { concat, constant, gather, matMul, reshape, transpose, type Value } from './graph.js';
import { type Matrix, matrixOf, toFloat32 } from './linear-algebra.js';
import { sizeOf } from './program.js';

const TILE = 6;
const PATCH = TILE + 2;
const POINTS = [0, 1, -1, 2, -2, 0.5, -0.5];

/** Evaluates polynomials of so many terms at the points, and at infinity. */
const evaluation = (terms: number): Matrix =>
  matrixOf(PATCH, terms, (point, power) =>
    point < POINTS.length ? POINTS[point] ** power : Number(power === terms - 1),
  );

// What rounding leaves of a zero would make denormal products.
const asConstant = (matrix: Matrix): Value =>
  constant(
    toFloat32(matrix).map((entry) => (Math.abs(entry) < 1e-9 ? 0 : entry)),
    [matrix.rows, matrix.columns],
  );

const FROM_PATCH = asConstant(inverse(evaluation(PATCH)).transpose());
const FROM_TILE = asConstant(evaluation(TILE));
const TO_TILE = asConstant(evaluation(TILE).transpose());
const FILTER_EVALUATION = evaluation(3).kroneckerProduct(evaluation(3));
const FROM_FILTER = asConstant(FILTER_EVALUATION);
const FROM_TURNED_FILTER = asConstant(FILTER_EVALUATION.clone().flipRows());

const range = (count: number): number[] => Array.from({ length: count }, (_, index) => index);
const tilesOver = (pixels: number): number => Math.ceil(pixels / TILE);

/** Applies a matrix along each of the two outermost axes of squares that lie flat. */
function alongBothAxes(matrix: Value, squares: Value): Value {
  const [to, from] = matrix.shape;
  const rest = sizeOf(squares.shape) / from ** 2;
  return matMul(matrix, reshape(matMul(matrix, reshape(squares, [from, from * rest])), [to, from, rest]));
}

/** Each tile or patch of the image at the points: [points², tiles × samples, channels]. */
function transformed(image: Value, matrix: Value): Value {
  const [[height, width, samples, channels], [, side]] = [image.shape, matrix.shape];
  const [outside, row] = [height * width, samples * channels];
  const pixels = concat([reshape(image, [outside, row]), constant(new Float32Array(row), [1, row])], 0);
  const lines = (extent: number): number[][] =>
    range(side).map((offset) => range(tilesOver(extent)).map((tile) => TILE * tile + offset - (side - TILE) / 2));
  const pixelAt = (y: number, x: number): number =>
    y >= 0 && y < height && x >= 0 && x < width ? y * width + x : outside;
  const order = lines(height).flatMap((ys) =>
    lines(width).flatMap((xs) => ys.flatMap((y) => xs.map((x) => pixelAt(y, x)))),
  );
  return reshape(alongBothAxes(matrix, gather(pixels, order, 0)), [
    PATCH ** 2,
    (order.length / side ** 2) * samples,
    channels,
  ]);
}

/** `isTurned` takes the filter as turned by 180°. */
export function convolveTiles(image: Value, filter: Value, isTurned = false): Value {
  const [[height, width, samples], [inputs, outputs]] = [image.shape, filter.shape];
  const taps = transpose(reshape(filter, [inputs * outputs, 9]), [1, 0]);
  const weights = reshape(matMul(isTurned ? FROM_TURNED_FILTER : FROM_FILTER, taps), [PATCH ** 2, inputs, outputs]);
  const tiles = alongBothAxes(TO_TILE, matMul(transformed(image, FROM_PATCH), weights));
  const [down, across] = [tilesOver(height), tilesOver(width)];
  const order = range(height).flatMap((y) =>
    range(width).map(
      (x) => (((y % TILE) * TILE + (x % TILE)) * down + Math.floor(y / TILE)) * across + Math.floor(x / TILE),
    ),
  );
  return reshape(gather(reshape(tiles, [TILE ** 2 * down * across, samples * outputs]), order, 0), [
    height,
    width,
    samples,
    outputs,
  ]);
}

/** [out, in, 3, 3]. It shares the image's transform with the convolution itself. */
export function filterGradientOfTiles(image: Value, upstream: Value): Value {
  const [inputs, outputs] = [image.shape[3], upstream.shape[3]];
  const atPoints = matMul(transpose(transformed(upstream, FROM_TILE), [0, 2, 1]), transformed(image, FROM_PATCH));
  return reshape(
    transpose(matMul(transpose(FROM_FILTER, [1, 0]), reshape(atPoints, [PATCH ** 2, outputs * inputs])), [1, 0]),
    [outputs, inputs, 3, 3],
  );
}
