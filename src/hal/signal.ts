// From a sensor's pixels to the signal that calibration and reconstruction work on. It is the same on any bench.
import * as tf from '@tensorflow/tfjs';
import { defineProgram, type Program, sizeOf } from '../compute/index.js';
import type { CameraDescription, PupilImage } from './bench.js';

// Keeps a dark frame finite.
const LEAST_LIGHT = 1e-6;
// Of the mean lenslet's light. Read noise can bring a faint one's sum near zero, and its centroid to infinity.
const FAINTEST_LENSLET = 0.02;

/** A signal is an image, with upright pupils in it. Slopes and centroids are the map along x above the map along y. */
export interface SignalProcessing extends Pick<CameraDescription, 'shape' | 'pupils'> {
  /** The dark has been taken from `frame`. The rest are flat, and `light` is what each value was made from. */
  read(frame: tf.Tensor, valid?: tf.Tensor): Record<'signal' | 'light', tf.Tensor>;
}

interface Kind extends Omit<SignalProcessing, 'read'> {
  measure(frame: tf.Tensor): Record<'values' | 'light', tf.Tensor>;
  /** Whether each value is divided by its own light, and not by the mean. */
  isLocal?: boolean;
}

function twoMaps(height: number, width: number, { y, x, diameter }: PupilImage): Omit<Kind, 'measure'> {
  return { shape: [2 * height, width], pupils: [y, height + y].map((middle) => ({ y: middle, x, diameter })) };
}

/** The corner of the square of whole pixels around each pupil image, by row and then by column. */
function quadrants({ pupils }: CameraDescription): { side: number; corners: number[][] } {
  const side = Math.round(pupils[0].diameter);
  const corners = pupils.map(({ y, x }) => [y, x].map((middle) => Math.round(middle - (side - 1) / 2)));
  return { side, corners: corners.sort(([y1, x1], [y2, x2]) => (Math.abs(y1 - y2) > side / 2 ? y1 - y2 : x1 - x2)) };
}

function slopes(camera: CameraDescription): Kind {
  const { side, corners } = quadrants(camera);
  return {
    ...twoMaps(side, side, { y: (side - 1) / 2, x: (side - 1) / 2, diameter: side }),
    measure(frame) {
      const [a, b, c, d] = corners.map((corner) => tf.slice(frame, corner, [side, side]));
      const [upper, lower] = [tf.add(c, d), tf.add(a, b)];
      const light = tf.add(upper, lower);
      return {
        values: tf.concat([tf.sub(tf.add(b, d), tf.add(a, c)), tf.sub(upper, lower)]),
        light: tf.concat([light, light]),
      };
    },
  };
}

/** Centres of gravity, in pixels. */
function centroids({ shape, pupils: [pupil], spotPixels = 1 }: CameraDescription): Kind {
  const [rows, columns] = shape.map((pixels) => pixels / spotPixels);
  const inLenslets = (pixel: number): number => (pixel + 0.5) / spotPixels - 0.5;
  // Sums each lenslet's pixels along one axis, weighted by a power of their offset from its middle.
  const moments = (lenslets: number, power: number): tf.Tensor =>
    tf.tensor(
      Array.from({ length: lenslets }, (_, lenslet) =>
        Array.from({ length: lenslets * spotPixels }, (_, pixel) =>
          Math.floor(pixel / spotPixels) === lenslet ? ((pixel % spotPixels) - (spotPixels - 1) / 2) ** power : 0,
        ),
      ),
    );
  return {
    ...twoMaps(rows, columns, {
      y: inLenslets(pupil.y),
      x: inLenslets(pupil.x),
      diameter: pupil.diameter / spotPixels,
    }),
    isLocal: true,
    measure(frame) {
      const [plain, byY] = [0, 1].map((power) => tf.matMul(moments(rows, power), frame));
      const alongX = (strips: tf.Tensor, power: number): tf.Tensor =>
        tf.matMul(strips, moments(columns, power), false, true);
      const light = alongX(plain, 0);
      return { values: tf.concat([alongX(plain, 1), alongX(byY, 0)]), light: tf.concat([light, light]) };
    },
  };
}

const pixels = ({ shape, pupils }: CameraDescription): Kind => ({
  shape,
  pupils,
  measure: (frame) => ({ values: frame, light: frame }),
});

export function signalProcessing(camera: CameraDescription): SignalProcessing {
  // Until its pupil images are found, a frame is only pixels.
  const kind = { pixels, slopes, centroids }[camera.pupils.length > 0 ? camera.signal : 'pixels'](camera);
  return {
    shape: kind.shape,
    pupils: kind.pupils,
    read(frame, valid = tf.ones([sizeOf(kind.shape)])) {
      const measured = kind.measure(tf.reshape(frame, camera.shape));
      const [values, light] = [measured.values, measured.light].map((part) => tf.reshape(part, [-1]));
      const mean = tf.maximum(tf.div(tf.sum(tf.mul(light, valid)), tf.sum(valid)), LEAST_LIGHT);
      return {
        signal: tf.div(tf.mul(values, valid), kind.isLocal ? tf.maximum(light, tf.mul(mean, FAINTEST_LENSLET)) : mean),
        light,
      };
    },
  };
}

/** For use off the frame path. The reference is not taken from it. */
export function signalProgram(camera: CameraDescription): Program<'pixels' | 'dark' | 'valid', 'signal' | 'light'> {
  const processing = signalProcessing(camera);
  const frame = [sizeOf(camera.shape)];
  return defineProgram({ pixels: frame, dark: frame, valid: [sizeOf(processing.shape)] }, (inputs) =>
    processing.read(tf.sub(inputs.pixels, inputs.dark), inputs.valid),
  );
}

/** To within half a pixel. */
export const liesInFrame = ({ y, x, diameter }: PupilImage, shape: number[]): boolean =>
  [y, x].every((centre, axis) => centre - diameter / 2 >= -1 && centre + diameter / 2 <= shape[axis]);

/** For a camera that a user has described. */
export function signalProblem(camera: CameraDescription): string | undefined {
  const { signal, shape, pupils, spotPixels = 1 } = camera;
  if (signal === 'centroids' && (pupils.length > 1 || shape.some((extent) => extent % spotPixels !== 0)))
    return 'hardware.signal "centroids" needs one of hardware.pupils, and a hardware.frameShape of whole hardware.spotPixels';
  if (signal !== 'slopes' || pupils.length === 0) return undefined;
  const { side, corners } = quadrants(camera);
  return pupils.length === 4 &&
    corners.every((corner) => corner.every((start, axis) => start >= 0 && start + side <= shape[axis]))
    ? undefined
    : 'hardware.signal "slopes" needs four hardware.pupils that lie inside hardware.frameShape';
}
