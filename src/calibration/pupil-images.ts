// Finds the pupil images in the mean of frames under large shapes, where each is an evenly filled disc.
// What is not found, or contradicts the settings, is refused with a `ValidationError`.
import { Matrix, mean, median, solveSymmetric } from '../compute/index.js';
import { ValidationError } from '../errors.js';
import { type CameraDescription, liesInFrame, type PupilImage } from '../hal/index.js';
import type { Point } from '../optics/index.js';

const RAYS = 72;
const LEAST_DIAMETER = 3;
// Of the rays, those whose edge must lie on one circle. The rest may meet a spider, a neighbour or the frame's edge.
const LEAST_ROUND_SHARE = 0.7;
// Of the frame's light. The rest is diffracted, or is background.
const LEAST_LIGHT_SHARE = 0.5;

interface Image {
  shape: number[];
  values: Float32Array;
}

const described = (pupils: PupilImage[]): string =>
  `[${pupils.map(({ y, x, diameter }) => `{y=${y.toFixed(1)},x=${x.toFixed(1)},diameter=${diameter.toFixed(1)}}`).join(',')}]`;

const pointOf = ({ shape }: Image, pixel: number): Point => [Math.floor(pixel / shape[1]), pixel % shape[1]];

/** Interpolated, and zero beyond the frame. */
export function valueAt({ shape: [height, width], values }: Image, [y, x]: Point): number {
  let sum = 0;
  for (const row of [Math.floor(y), Math.floor(y) + 1])
    for (const column of [Math.floor(x), Math.floor(x) + 1])
      if (row >= 0 && row < height && column >= 0 && column < width)
        sum += (1 - Math.abs(y - row)) * (1 - Math.abs(x - column)) * values[row * width + column];
  return sum;
}

/** Half of the level at which most of the light lies, which neither hot pixels nor a large dark frame sway. */
function edgeLevel({ values }: Image): number {
  let rest = values.reduce((sum, value) => sum + value, 0) / 2;
  return (values.toSorted().findLast((value) => (rest -= value) <= 0) ?? 0) / 2;
}

function circleThrough(points: Point[]): PupilImage {
  const [terms, squares] = [points.map(([y, x]) => [2 * y, 2 * x, 1]), points.map(([y, x]) => y * y + x * x)];
  const design = new Matrix(terms);
  const normal = design.transpose().mmul(design).add(Matrix.eye(3).mul(1e-9));
  const [y, x, rest] = solveSymmetric(normal, Matrix.rowVector(squares).mmul(design)).to1DArray();
  return { y, x, diameter: 2 * Math.sqrt(rest + y * y + x * x) };
}

/** The disc that these lit pixels fill, by its outer edge, so that an obstruction does not matter. */
function discOf(image: Image, lit: Point[], level: number): PupilImage | undefined {
  if (lit.length < LEAST_DIAMETER ** 2 / 2) return undefined;
  const centre = [0, 1].map((axis) => mean(lit.map((point) => point[axis])));
  const radii = lit.map(([y, x]) => Math.hypot(y - centre[0], x - centre[1])).sort((a, b) => a - b);
  const rough = radii[Math.floor(0.97 * radii.length)];
  const edges = Array.from({ length: RAYS }, (_, ray): Point[] => {
    const angle = (2 * Math.PI * ray) / RAYS;
    const at = (radius: number): Point => [centre[0] + radius * Math.sin(angle), centre[1] + radius * Math.cos(angle)];
    for (let radius = 1.15 * rough + 1; radius > rough / 2; radius -= 0.05)
      if (valueAt(image, at(radius)) < level && valueAt(image, at(radius - 0.05)) >= level) return [at(radius)];
    return [];
  }).flat();

  let [round, disc]: [Point[], PupilImage | undefined] = [edges, undefined];
  for (const slack of [3, 1.5, 1, 1]) {
    if (round.length < LEAST_ROUND_SHARE * RAYS) return undefined;
    const { y, x, diameter } = (disc = circleThrough(round));
    const tolerance = slack * Math.max(0.4, 0.03 * diameter);
    round = edges.filter((edge) => Math.abs(Math.hypot(edge[0] - y, edge[1] - x) - diameter / 2) < tolerance);
  }
  return disc!.diameter >= LEAST_DIAMETER && liesInFrame(disc!, image.shape) ? disc : undefined;
}

/** Four in two rows, by row and then by column, or else one. */
function discsIn(image: Image): PupilImage[] | undefined {
  const level = edgeLevel(image);
  const lit = [...image.values.keys()].flatMap((pixel) => (image.values[pixel] > level ? [pointOf(image, pixel)] : []));
  const middle = [0, 1].map((axis) => mean(lit.map((point) => point[axis])));
  const quarters = [0, 1, 2, 3].map((quarter) =>
    lit.filter(([y, x]) => 2 * Number(y > middle[0]) + Number(x > middle[1]) === quarter),
  );
  for (const groups of [quarters, [lit]]) {
    const discs = groups.flatMap((group) => discOf(image, group, level) ?? []);
    const usual = median(discs.map(({ diameter }) => diameter));
    const areAlike = discs.every(({ diameter }) => Math.abs(diameter / usual - 1) < 0.15);
    if (discs.length === groups.length && areAlike && holdLight(image, discs)) return discs;
  }
  return undefined;
}

/** Whether these discs have most of the light, and each its share. */
function holdLight(image: Image, pupils: PupilImage[]): boolean {
  const sums = new Float64Array(pupils.length + 1);
  image.values.forEach((value, pixel) => {
    const [row, column] = pointOf(image, pixel);
    sums[1 + pupils.findIndex(({ y, x, diameter }) => Math.hypot(row - y, column - x) <= diameter / 2)] += value;
  });
  const [outside, ...inside] = sums;
  const held = mean(inside) * inside.length;
  return held > LEAST_LIGHT_SHARE * (held + outside) && inside.every((sum) => sum > 0.6 * mean(inside));
}

/** Behind lenslets the pupil is in the light of each, not of each pixel. */
function byLenslet({ shape, signal, spotPixels = 1 }: CameraDescription, light: Float32Array): [Image, number] {
  const side = signal === 'centroids' ? spotPixels : 1;
  const [rows, columns] = shape.map((pixels) => pixels / side);
  const values = new Float32Array(rows * columns);
  light.forEach((value, pixel) => {
    values[Math.floor(pixel / shape[1] / side) * columns + Math.floor((pixel % shape[1]) / side)] += value;
  });
  return [{ shape: [rows, columns], values }, side];
}

const resampled = ({ y, x, diameter }: PupilImage, factor: number): PupilImage => ({
  y: (y + 0.5) * factor - 0.5,
  x: (x + 0.5) * factor - 0.5,
  diameter: diameter * factor,
});

function agree(given: PupilImage[], found: PupilImage[]): boolean {
  const isNear = (a: PupilImage, b: PupilImage): boolean =>
    Math.hypot(a.y - b.y, a.x - b.x) <= Math.max(1, 0.05 * b.diameter) &&
    Math.abs(a.diameter - b.diameter) <= Math.max(2, 0.12 * b.diameter);
  return given.length === found.length && found.every((disc) => given.some((pupil) => isNear(pupil, disc)));
}

/** The camera's own pupil images if `light` bears them out, and if it has none, those that are found. */
export function pupilImagesIn(light: Float32Array, camera: CameraDescription): PupilImage[] {
  const [image, side] = byLenslet(camera, light);
  const discs = discsIn(image);
  const found = discs?.map((disc) => resampled(disc, side));
  const given = camera.pupils.map((pupil) => resampled(pupil, 1 / side));
  if (given.length === 0) {
    const needed = { pixels: found?.length, slopes: 4, centroids: 1 }[camera.signal];
    if (found && found.length === needed) return found;
    throw new ValidationError(
      `the pupil images cannot be found: the light does not fill ${{ pixels: 'one disc, or four', slopes: 'four discs', centroids: 'one disc' }[camera.signal]} inside the frame; check hardware.frameShape and the alignment, or give hardware.pupils`,
    );
  }
  // Images that are not round, or are three, can only be checked by their light.
  if (discs ? agree(given, discs) : holdLight(image, given)) return camera.pupils;
  throw new ValidationError(
    found
      ? `hardware.pupils are not where the light is; leave them out, or give ${described(found)}`
      : 'hardware.pupils do not hold the light of the frames; check them and the alignment',
  );
}

/** The light behind the telescope's obstruction over that around it, or 0 if the obstruction hides no whole pixel. */
export function obstructionFill(light: Float32Array, camera: CameraDescription, obstruction: number): number {
  const [image, side] = byLenslet(camera, light);
  const pupils = camera.pupils.map((pupil) => resampled(pupil, 1 / side));
  if (obstruction * pupils[0].diameter < 2) return 0;
  const atRadius = (share: number): number =>
    mean(
      pupils.flatMap(({ y, x, diameter }) =>
        Array.from({ length: RAYS }, (_, ray) => {
          const [radius, angle] = [(share * diameter) / 2, (2 * Math.PI * ray) / RAYS];
          return valueAt(image, [y + radius * Math.sin(angle), x + radius * Math.cos(angle)]);
        }),
      ),
    );
  return Math.max(0, atRadius(obstruction / 4) / atRadius((1 + obstruction) / 2)) || 0;
}
