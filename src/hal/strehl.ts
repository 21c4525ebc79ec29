// Strehl ratios frame by frame. An entry's index is its frame number.
import { Ring } from './ring.js';

export const createStrehlRing = (): Ring<'strehl', never> =>
  Ring.create({ capacity: 65_536, scalars: ['strehl'], vectors: {} });

export function meanStrehl(ring: Ring<'strehl', never>, first: number, last: number): number | undefined {
  const [from, to] = [Math.max(first, ring.oldest), Math.min(last, ring.count - 1)];
  let sum = 0;
  for (let frame = from; frame <= to; frame++) sum += ring.scalar(frame, 'strehl');
  return to >= from ? sum / (to - from + 1) : undefined;
}
