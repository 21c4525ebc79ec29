// A pyramid's four images on a camera whose pixels owe nothing to the pupil's samples: at any size and place.
import * as tf from '@tensorflow/tfjs';
import { mean, take } from '../../compute/index.js';
import type { PupilImage } from '../../hal/index.js';

/** A square plane of samples that holds the four images, by row and then by column. */
export interface Plane {
  /** Along either axis, in rising order. */
  samples: number[];
  /** Where the low and the high image begin, and how many samples wide they are. */
  starts: number[];
  pupilPixels: number;
}

/** The distance between neighbouring images, in diameters. They are by row and then by column. */
export const separationOf = ([a, b, c, d]: PupilImage[]): number =>
  mean([b.x - a.x, d.x - c.x, c.y - a.y, d.y - b.y]) / mean([a, b, c, d].map(({ diameter }) => diameter));

/** How many samples beyond an image's rim the pixels of its own quarter of the frame reach. */
export function reachOfFrame(pupils: PupilImage[], [height, width]: number[], pupilPixels: number): number {
  const [first, , , last] = pupils;
  const outwards = [first.y, first.x, height - 1 - last.y, width - 1 - last.x];
  const pixels = 0.5 + Math.max(...outwards, (last.y - first.y) / 2, (last.x - first.x) / 2);
  // With room for a fit to move the images.
  return Math.ceil(pupilPixels * ((pixels + 0.3) / first.diameter - 0.5));
}

/**
 * From light on the plane, [x, y], to a frame. Each quarter of the frame is a window about its own image, as it is
 * behind faces whose angles differ, or on a camera that reads out four regions. `placed` is `pupils` as [4, 3].
 */
export function placeImages(
  plane: Plane,
  pupils: PupilImage[],
  placed: tf.Tensor,
  shape: number[],
): (turned: tf.Tensor) => tf.Tensor {
  const { samples, starts, pupilPixels } = plane;
  const reach = reachOfFrame(pupils, shape, pupilPixels);
  const windows = starts.map((start) =>
    samples.filter((sample) => sample >= start - reach && sample < start + pupilPixels + reach),
  );
  const halves = (['y', 'x'] as const).map((axis, index) => {
    const middle = Math.ceil(mean(pupils.map((pupil) => pupil[axis])));
    return [
      [0, middle],
      [middle, shape[index]],
    ];
  });

  /** [pixels, samples] of one side along one axis: the share of each sample that falls on each pixel. */
  function overlaps(image: number, axis: number, side: number): tf.Tensor {
    const [centre, diameter] = [axis, 2].map((part) => tf.slice(placed, [image, part], [1, 1]));
    const [first, end] = halves[axis][side];
    const edges = tf.tensor(Array.from({ length: end - first + 1 }, (_, edge) => [first + edge - 0.5]));
    const fromCentre = tf.tensor([windows[side].map((sample) => sample - starts[side] - pupilPixels / 2)]);
    const below = tf.clipByValue(
      tf.sub(tf.div(tf.mul(tf.sub(edges, centre), pupilPixels), diameter), fromCentre),
      0,
      1,
    );
    return tf.sub(take(below, 0, 1, end - first), take(below, 0, 0, end - first));
  }

  const quarters = [0, 1].map((down) =>
    [0, 1].map((along) => {
      const [rows, columns] = [down, along].map((side, axis) => overlaps(2 * down + along, axis, side));
      const seen = [windows[along], windows[down]];
      const [corner, size] = [seen.map(([first]) => samples.indexOf(first)), seen.map(({ length }) => length)];
      return (turned: tf.Tensor) => tf.matMul(rows, tf.matMul(columns, tf.slice(turned, corner, size)), false, true);
    }),
  );
  return (turned) =>
    tf.concat(
      quarters.map((row) =>
        tf.concat(
          row.map((quarter) => quarter(turned)),
          1,
        ),
      ),
    );
}
