// Seeded random numbers: xoshiro128** (Blackman and Vigna). Not for secrets.
import { createHash } from 'node:crypto';

const rotate = (word: number, bits: number): number => (word << bits) | (word >>> (32 - bits));

/** Whether a Poisson distribution gives this count at least that probability. By Stirling's series. */
function isAsLikely(count: number, mean: number, probability: number): boolean {
  if (count < 2) return probability <= Math.exp(-mean) * mean ** count;
  const remainder = (1 / 12 - 1 / (360 * count * count)) / count;
  const exponent = count * Math.log(mean / count) + count - mean - remainder;
  const scaled = probability * Math.sqrt(2 * Math.PI * count);
  return scaled <= Math.exp(exponent);
}

export class Random {
  private readonly state: Int32Array;
  private spareNormal = NaN;

  /** Streams with different names are independent, so one seed serves sky, noise and training without overlap. */
  constructor(seed: number, stream = '') {
    const digest = createHash('sha256').update(`${seed}/${stream}`).digest();
    this.state = Int32Array.from([0, 4, 8, 12], (offset) => digest.readInt32LE(offset));
  }

  /** Never reaches either end. */
  uniform(low = 0, high = 1): number {
    const s = this.state;
    const word = Math.imul(rotate(Math.imul(s[1], 5), 7), 9) >>> 0;
    const carried = s[1] << 9;
    s[2] ^= s[0];
    s[3] ^= s[1];
    s[1] ^= s[2];
    s[0] ^= s[3];
    s[2] ^= carried;
    s[3] = rotate(s[3], 11);
    return low + ((high - low) * (word + 0.5)) / 2 ** 32;
  }

  below(count: number): number {
    return Math.floor(this.uniform(0, count));
  }

  /** Marsaglia's polar method. */
  normal(): number {
    const spare = this.spareNormal;
    this.spareNormal = NaN;
    if (!Number.isNaN(spare)) return spare;
    for (;;) {
      const x = this.uniform(-1, 1);
      const y = this.uniform(-1, 1);
      const squaredRadius = x * x + y * y;
      if (squaredRadius >= 1) continue;
      const scale = Math.sqrt((-2 * Math.log(squaredRadius)) / squaredRadius);
      this.spareNormal = y * scale;
      return x * scale;
    }
  }

  normals(count: number, sigma = 1): Float32Array {
    const draws = new Float32Array(count);
    for (let index = 0; index < count; index++) draws[index] = sigma * this.normal();
    return draws;
  }

  /** Exact at every mean: by inversion when faint, otherwise by transformed rejection (Hörmann 1993). */
  poisson(mean: number): number {
    if (!(mean >= 10)) {
      let count = 0;
      let probability = Math.exp(-mean);
      for (let left = this.uniform() - probability; left > 0; left -= probability) probability *= mean / ++count;
      return count;
    }
    const b = 0.931 + 2.53 * Math.sqrt(mean);
    const a = -0.059 + 0.02483 * b;
    for (;;) {
      const u = this.uniform(-0.5, 0.5);
      const v = this.uniform();
      const margin = 0.5 - Math.abs(u);
      const count = Math.floor(((2 * a) / margin + b) * u + mean + 0.43);
      if (margin >= 0.07 && (0.9277 - v) * (b - 2) >= 3.6224) return count;
      if (count < 0 || (margin < 0.013 && v > margin)) continue;
      const envelope = (v * (1.1239 + 1.1328 / (b - 3.4))) / (a / (margin * margin) + b);
      if (isAsLikely(count, mean, envelope)) return count;
    }
  }
}
