export { factorise, solveFactorised } from './cholesky.js';
export { Dense, inner, lowerProduct, product } from './dense.js';
export { runEagerly } from './eager.js';
export { eigenOf } from './eigen.js';
export { Engine } from './engine.js';
export { asFrameProgram, FrameEngine, type FrameProgram, recordForFrames } from './frame-engine.js';
export { inspectOnnx, type OnnxPort, withMetadata } from './onnx-model.js';
export { sessionsBuilt } from './onnx-runtime.js';
export * from './linear-algebra.js';
export { convolve, gatherRows, leakyRelu, storedOrder, take } from './operations.js';
export {
  type Arrays,
  chain,
  defineProgram,
  type Executable,
  mapValues,
  type Program,
  type RecordedProgram,
  type Shape,
  sizeOf,
  zerosFor,
} from './program.js';
export { orthonormalRows } from './orthonormal.js';
export * from './rows.js';
export { dotsOfRows, mixesOfRows } from './wide-products.js';
export { Random } from './random.js';
export { record } from './recorder.js';
export {
  type EngineName,
  ENGINES,
  type EngineSettings,
  engineSettings,
  type FrameEngineSettings,
  frameEngineSettings,
} from './settings.js';
export { clamp, mean, median } from './statistics.js';
export { describeTimings, type Quantiles, Timings } from './timings.js';
