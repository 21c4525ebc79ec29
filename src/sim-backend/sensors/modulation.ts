// The light of a modulated pyramid, summed over the points of its circle, for one propagation of the field.
//
// Up to a phase that no detector sees, a tilt of ±φ per sample turns C + iH into (C + iH cos φt) ± H sin φt, where t
// is each entry's distance. The two tilts together give as much light as the even term and the odd term, twice over.
// So four points that mirror each other are four real terms: even or odd along y, and along x.
// H (cos φt − 1) and H sin φt are smooth, so each is a few of its columns times one matrix V. With V as further rows
// of H, one propagation gives all that any point needs. The light of an odd term is smooth too, so it is summed on a
// few samples and then interpolated. Both choices are exact to the rounding of a float32.
import * as tf from '@tensorflow/tfjs';
import { gatherRows } from '../../compute/index.js';
import { centres, type Field, intensityOf, phasor, product } from '../field.js';
import { alongX, alongY } from './line-products.js';
import type { Propagator } from './propagator.js';
import { skeletonOf, skeletonOfColumns } from './skeleton.js';

/** The star's points. The first lies at +x. */
export interface Circle {
  /** In radians per sample. */
  radius: number;
  count: number;
}

/** From a field to the summed light of all points, as `Propagator.through` turns and scales it. */
type Light = (field: Field) => tf.Tensor;

/** The points at ±y and ±x, in radians per sample. */
interface Mirrored {
  y: number;
  x: number;
}

/** What one size of tilt adds to the even term, and its odd term. Both act on what V gives. */
interface Terms {
  even: tf.Tensor;
  odd: tf.Tensor;
  /** The one above the other. */
  both: tf.Tensor;
}

// The runtime works out a sum's second operand first. The other way round, all images would wait, beyond the cache.
const total = (images: tf.Tensor[]): tf.Tensor =>
  images.reduce((sum, image) => tf.add(tf.reshape(image, sum.shape), sum));

const inner = (a: number[], b: number[]): number => a.reduce((sum, value, index) => sum + value * b[index], 0);

/** V, each tilt's terms, and the matrix from the light of odd terms to all samples. */
function factorise({ hilbert, distances }: Propagator, tilts: number[]) {
  const [evens, odds] = [(angle: number) => Math.cos(angle) - 1, Math.sin].map((wave) =>
    tilts.map((tilt) => hilbert.map((row, i) => row.map((entry, j) => entry * wave(tilt * distances[i][j])))),
  );
  const { narrowed, basis } = skeletonOfColumns([...evens, ...odds].flat());
  // The light on a sample is linear in the outer product of its row with itself.
  const lit = skeletonOf(hilbert.length, (i, j) => odds.reduce((sum, odd) => sum + inner(odd[i], odd[j]) ** 2, 0));
  const terms = tilts.map((tilt, index): [number, Terms] => {
    const [even, odd] = [evens[index], lit.chosen.map((i) => odds[index][i])].map((rows) => tf.tensor(narrowed(rows)));
    return [tilt, { even, odd, both: tf.concat([even, odd]) }];
  });
  return { basis, terms: new Map(terms), spread: tf.tensor(lit.weights) };
}

/** Those on a quarter of the circle, which stand for the others. */
function mirroredPoints({ radius, count }: Circle): Mirrored[] {
  // Sines of whole quarter steps, so that tilts which should be equal are, and those on an axis are zero.
  const sine = (quarterSteps: number): number => radius * Math.sin((Math.PI * quarterSteps) / (2 * count));
  return Array.from({ length: Math.floor(count / 4) + 1 }, (_, point) => ({
    y: sine(4 * point),
    x: sine(count - 4 * point),
  }));
}

/** One part of the propagated field, by whether y and x are samples or what V gives. */
type Blocks = Record<'plain' | 'ofY' | 'ofX' | 'ofBoth' | 'ofXAboveZeros', tf.Tensor>;

/** Even in both axes; odd in y alone; and odd in x, even in y above odd in y. Without a tilt there is no odd term. */
function termFields(blocks: Blocks, y?: Terms, x?: Terms): (tf.Tensor | undefined)[] {
  const { plain, ofY, ofX, ofBoth, ofXAboveZeros } = blocks;
  const [evenInX, fewRows] = x ? [alongX(x.even, ofX, plain), alongX(x.even, ofBoth, ofY)] : [plain, ofY];
  return [
    y ? alongY(y.even, fewRows, evenInX) : evenInX,
    y && alongY(y.odd, fewRows),
    x && alongX(x.odd, y ? alongY(y.both, ofBoth, ofXAboveZeros) : ofXAboveZeros),
  ];
}

/** For an even number of points. */
export function mirroredLight(propagator: Propagator, circle: Circle): Light {
  const { stride, samples } = propagator;
  const points = mirroredPoints(circle);
  const tilts = new Set(points.flatMap(({ y, x }) => [y, x]).filter((tilt) => tilt > 0));
  const { basis, terms, spread } = factorise(propagator, [...tilts]);
  const propagate = propagator.through(basis);
  const [side, rank, oddRows] = [samples.length, stride * basis.length, stride * spread.shape[1]!];
  // A product along x takes runs of columns, where one along y takes interleaved rows.
  const [ofSamples, ofBasis] = [side, rank].map((count) =>
    Array.from({ length: count }, (_, line) => line).toSorted((a, b) => (a % stride) - (b % stride)),
  );

  function blocksOf(turned: tf.Tensor): Blocks {
    const [plain, ofY, ofX, ofBoth] = [ofSamples, ofBasis.map((line) => side + line)].flatMap((lines) =>
      tf.split(tf.transpose(gatherRows(turned, lines)), [side, rank]),
    );
    return { plain, ofY, ofX, ofBoth, ofXAboveZeros: tf.concat([ofX, tf.zeros([oddRows, rank])]) };
  }

  return (field) => {
    const { real, imaginary } = propagate(field);
    const parts = [real, imaginary].map(blocksOf);
    const kinds: tf.Tensor[][] = [[], [], []];
    for (const [count, alike] of Map.groupBy(points, ({ y, x }) => (y ? 2 : 1) * (x ? 2 : 1))) {
      const all = parts.flatMap((part) => alike.map(({ y, x }) => termFields(part, terms.get(y), terms.get(x))));
      kinds.forEach((images, kind) => {
        const light = all.flatMap((fields) => (fields[kind] ? [tf.square(fields[kind])] : []));
        if (light.length > 0) images.push(tf.mul(total(light), count));
      });
    }
    const [even, oddInY, oddInX] = kinds;
    const [onlyInX, inBoth] = tf.split(tf.reshape(alongX(spread, total(oddInX)), [-1, side]), [side, oddRows]);
    const image = alongY(spread, total([inBoth, ...oddInY]), total([onlyInX, ...even]));
    // Interpolation can round a dark sample below zero.
    return gatherRows(
      tf.transpose(tf.reshape(tf.relu(image), [side, side])),
      ofSamples.map((_, line) => ofSamples.indexOf(line)),
    );
  };
}

/** For any number. */
export function lightPointByPoint(propagator: Propagator, { radius, count }: Circle): Light {
  const propagate = propagator.through();
  function tilted(field: Field, point: number): Field {
    const [pixels] = field.real.shape;
    const [y, x] = [Math.sin, Math.cos].map((wave) => centres(pixels, radius * wave((2 * Math.PI * point) / count)));
    return radius === 0 ? field : product(field, phasor(tf.add(tf.tensor(y, [pixels, 1]), tf.tensor([x]))));
  }
  return (field) => total(Array.from({ length: count }, (_, point) => intensityOf(propagate(tilted(field, point)))));
}
