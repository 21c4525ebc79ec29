export { Agent, type AgentState, policyOf, type Pretrained, untrainedAgent } from './agent.js';
export {
  decodeCheckpoint,
  decodePolicy,
  decodeReconstructor,
  decodeWarmUp,
  encodeCheckpoint,
  encodePolicy,
  encodeReconstructor,
  encodeWarmUp,
  policyId,
} from './files.js';
export {
  inputPlanesOf,
  type LearnedReconstructor,
  learnedResidual,
  type ReconstructorDescription,
  ReconstructorLearner,
  reconstructorGradient,
  type Sampling,
} from './learned-reconstructor.js';
export { formOf, initialWeights, layerShapes } from './network.js';
export { onnxSignature, PAST_INPUTS } from './onnx-signature.js';
export type { Task } from './objective.js';
export { adam, cosineRates, trainable, type Trainable } from './optimiser.js';
export {
  type Binding,
  cellsOf,
  type ConvolutionalPolicy,
  type OnnxPolicy,
  type Policy,
  policyPrograms,
  type Sketch,
  sketchSchema,
} from './policy.js';
export { isPublishedPolicy, publishedPolicy } from './published.js';
export { type Batch, drawStreakEnd, type Experience, ReplaySampler } from './replay.js';
export { type NormalEquations, normalEquations, type RegressionSize, type Sample, solveRidge } from './ridge.js';
export { momentsProgram, SelfTuner } from './self-tuning.js';
export * from './settings.js';
export { type WarmUpArrays, WarmUpBuffer } from './warm-up-buffer.js';
