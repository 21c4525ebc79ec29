// What a raw frame says of the loop's health, on a real bench too. The reward is no such sign: a saturated sensor reads small.
import type { CameraDescription } from '../../hal/index.js';

// In pixels. Nearer to a rim than this, a pixel is partly lit and counts for neither side.
const RIM_WIDTH = 0.6;

/** Both readings are NaN for a camera without pupil images, which no comparison then fails. */
export class LightMeter {
  private readonly inside: number[] = [];
  private readonly outside: number[] = [];

  constructor(
    { shape: [height, width], pupils, signal }: CameraDescription,
    private readonly dark: Float32Array = new Float32Array(height * width),
  ) {
    for (let pixel = 0; pixel < height * width && pupils.length > 0; pixel++) {
      const [y, x] = [Math.floor(pixel / width), pixel % width];
      const beyondRim = Math.min(...pupils.map((pupil) => Math.hypot(y - pupil.y, x - pupil.x) - pupil.diameter / 2));
      if (beyondRim < -RIM_WIDTH) this.inside.push(pixel);
      // Lenslets send no light beyond the pupil.
      if (beyondRim > RIM_WIDTH && signal !== 'centroids') this.outside.push(pixel);
    }
  }

  /** Counts above the dark, inside the pupil images. */
  light(pixels: Float32Array): number {
    return this.meanOver(pixels, this.inside) * this.inside.length;
  }

  /**
   * Light outside the pupil images over light inside them, pixel for pixel. Only the sharp core of the star is
   * diffracted out there, so this rises with the Strehl ratio however saturated the sensor is.
   */
  diffractedLight(pixels: Float32Array, light: number): number {
    return (this.meanOver(pixels, this.outside) * this.inside.length) / light;
  }

  private meanOver(pixels: Float32Array, indices: number[]): number {
    const { dark } = this;
    let sum = 0;
    for (let index = 0; index < indices.length; index++) sum += pixels[indices[index]] - dark[indices[index]];
    return sum / indices.length;
  }
}
