// One denormal weight or input makes a layer up to a hundred times slower, so a thread that computes treats them as zero.
import koffi from 'koffi';
import { libc } from '../hal/index.js';

// Where in a `fenv_t` the control register lies, and its flush-to-zero bits.
const CONTROL: Partial<Record<NodeJS.Architecture, [word: number, bits: number]>> = {
  x64: [7, 0x8040],
  arm64: [0, 1 << 24],
};

/** For the calling thread. */
export function flushDenormals(): void {
  const control = CONTROL[process.arch];
  if (!libc || !control) return;
  const [libm, environment] = [koffi.load('libm.so.6'), new Int32Array(8)];
  libm.func('int fegetenv(_Out_ void *environment)')(environment);
  environment[control[0]] |= control[1];
  libm.func('int fesetenv(const void *environment)')(environment);
}

export const areDenormalsFlushed = (): boolean => Float32Array.of(1e-20).map((tiny) => tiny * tiny)[0] === 0;
