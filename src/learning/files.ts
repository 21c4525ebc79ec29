// Policies, checkpoints and warm-up buffers as safetensors. The layouts are in docs/files.md.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { dot, mapValues, mixRows, norm, Random, rowsOf, sizeOf } from '../compute/index.js';
import { FormatError, readSafetensors, type Safetensors, writeSafetensors } from '../formats/index.js';
import { type AgentState, policyOf } from './agent.js';
import {
  inputPlanesOf,
  type LearnedReconstructor,
  type ReconstructorDescription,
  reconstructorDescriptionSchema,
} from './learned-reconstructor.js';
import { dynamicsArchitecture } from './losses.js';
import { type Architecture, layerShapes, weightCount } from './network.js';
import { onnxSignature } from './onnx-signature.js';
import { OPTIMISER_ARRAYS, type Trainable } from './optimiser.js';
import {
  type Binding,
  type ConvolutionalPolicy,
  onnxDescriptionSchema,
  type OnnxPolicy,
  type Policy,
  policyArchitecture,
  policyDescriptionSchema,
} from './policy.js';
import type { WarmUpArrays } from './warm-up-buffer.js';

const VERSIONS = ['1', '2'];
const MOST_PROJECTION_GAIN = 4;
type Tensors = Safetensors['tensors'];

const MODEL = 'file.onnx';
const IN_VERSION_1: Record<string, string[]> = {
  policy: ['history', 'filters', 'leak', 'actionLimit', 'observationScale', 'actionScale', 'binding', 'calibration'],
  reconstructor: ['inputPlanes', 'filters', 'scale'],
};

/** Version 2 adds to the descriptions. What needs none of that is still version 1, and so keeps its id. */
function encode(
  kind: string,
  description: Record<string, unknown>,
  tensors: Tensors,
  files?: Safetensors['files'],
): Uint8Array {
  const addsToIt = Object.entries(IN_VERSION_1).some(([part, keys]) =>
    Object.entries(description[part] ?? {}).some(([key, value]) => value !== undefined && !keys.includes(key)),
  );
  const version = addsToIt || files ? '2' : '1';
  return writeSafetensors({
    metadata: { format: `pclb-${kind}`, version, description: JSON.stringify(description) },
    tensors,
    files,
  });
}

function descriptionIn<Description>(
  kind: string,
  { metadata }: Safetensors,
  schema: z.ZodType<Description>,
): Description {
  if (metadata.format !== `pclb-${kind}`) throw new FormatError(`this is not a pclb ${kind} file`);
  if (!VERSIONS.includes(metadata.version)) {
    throw new FormatError(
      `it has format version ${JSON.stringify(metadata.version)}, and this release reads ${VERSIONS.join(' and ')}`,
    );
  }
  try {
    return schema.parse(JSON.parse(metadata.description));
  } catch (error) {
    const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
    throw new FormatError(
      `the ${kind}'s description is damaged${issue ? `, at "${issue.path.join('.')}": ${issue.message}` : ''}`,
    );
  }
}

/** A layer that was passed over would leave another network than the one that was trained. */
export function requireOnly(names: string[], { tensors, files }: Safetensors): void {
  const stray = Object.keys({ ...tensors, ...files }).find((name) => !names.includes(name));
  if (stray)
    throw new FormatError(
      `it has a tensor ${JSON.stringify(stray)}, which is no part of the network as it is described`,
    );
}

export function tensorIn(tensors: Partial<Tensors>, name: string, shape: number[]): Float32Array {
  const tensor = tensors[name];
  if (tensor?.shape.join() !== shape.join())
    throw new FormatError(`it has no tensor "${name}" of shape [${shape.join(', ')}]`);
  if (!tensor.data.every(Number.isFinite)) throw new FormatError(`tensor "${name}" holds values that are not finite`);
  return tensor.data;
}

/** It follows the limit on the action, so it must not undo that. An oblique one amplifies a little. */
export function requireProjection(matrix: Float32Array): Float32Array {
  const rows = rowsOf(matrix, Math.sqrt(matrix.length));
  let vector = new Random(1).normals(rows.length);
  let gain = 0;
  // Power iteration, for its largest singular value.
  for (let round = 0; round < 8 && norm(vector) > 0; round++) {
    const image = Float32Array.from(rows, (row) => dot(row, vector) / norm(vector));
    [gain, vector] = [norm(image), mixRows(rows, [...image])];
  }
  if (gain <= MOST_PROJECTION_GAIN) return matrix;
  throw new FormatError(`its matrix is no projection: it amplifies an action ${gain.toPrecision(3)} times`);
}

// The names that PyTorch gives a Sequential of convolutions and activations.
const layerName = (network: string, index: number): string =>
  `${network}.${index - (index % 2)}.${index % 2 ? 'bias' : 'weight'}`;

export function networkTensors(network: string, weights: Float32Array, architecture: Architecture): Tensors {
  let end = 0;
  return Object.fromEntries(
    layerShapes(architecture).map((shape, index) => [
      layerName(network, index),
      { shape, data: weights.subarray(end, (end += sizeOf(shape))) },
    ]),
  );
}

export function networkIn(tensors: Tensors, network: string, architecture: Architecture): Float32Array {
  return Float32Array.from(
    layerShapes(architecture).flatMap((shape, index) => [...tensorIn(tensors, layerName(network, index), shape)]),
  );
}

// Strict, for the same reason.
const descriptionOf = <Shape extends z.ZodRawShape>({ shape }: z.ZodObject<Shape>) =>
  z.strictObject({ policy: z.strictObject(shape), reconstructor: reconstructorDescriptionSchema.strict().optional() });
const [policySchema, onnxSchema] = [descriptionOf(policyDescriptionSchema), descriptionOf(onnxDescriptionSchema)];

function policyParts(policy: Policy): [Record<string, unknown>, Tensors, Safetensors['files']?] {
  const { description, reconstructor } = policy;
  const cells = description.binding.actuatorMap.length;
  // Parsing fixes the order of the keys, and with it the policy's id.
  const descriptions = {
    policy: ('model' in policy ? onnxDescriptionSchema : policyDescriptionSchema).parse(description),
    reconstructor: reconstructorDescriptionSchema.optional().parse(reconstructor?.description),
  };
  const sensing = reconstructor && networkTensors('reconstructor', reconstructor.weights, reconstructor.description);
  if ('model' in policy) return [descriptions, { ...sensing }, { [MODEL]: policy.model }];
  const projection = policy.projection && { projection: { shape: [cells, cells], data: policy.projection } };
  const own = networkTensors('policy', policy.weights, policyArchitecture(policy.description));
  return [descriptions, { ...projection, ...own, ...sensing }];
}

function reconstructorIn(
  tensors: Tensors,
  { actuatorMap, pupilImages }: Binding,
  description?: ReconstructorDescription,
) {
  if (!description) return undefined;
  if (description.inputPlanes !== inputPlanesOf(pupilImages, description))
    throw new FormatError("its reconstructor does not take the sensor's pupil images");
  if (description.biasAcross && description.biasAcross ** 2 !== actuatorMap.length)
    throw new FormatError("its reconstructor is not for the mirror's grid");
  return { description, weights: networkIn(tensors, 'reconstructor', description) };
}

function convolutionalIn(
  tensors: Tensors,
  { policy, reconstructor }: z.infer<typeof policySchema>,
): ConvolutionalPolicy {
  const cells = policy.binding.actuatorMap.length;
  return {
    description: policy,
    weights: networkIn(tensors, 'policy', policyArchitecture(policy)),
    projection:
      'projection' in tensors ? requireProjection(tensorIn(tensors, 'projection', [cells, cells])) : undefined,
    reconstructor: reconstructorIn(tensors, policy.binding, reconstructor),
  };
}

function onnxIn(
  tensors: Tensors,
  { policy, reconstructor }: z.infer<typeof onnxSchema>,
  model: Uint8Array,
): OnnxPolicy {
  const { history } = onnxSignature(model, Math.sqrt(policy.binding.actuatorMap.length));
  return {
    description: { ...policy, history },
    model,
    reconstructor: reconstructorIn(tensors, policy.binding, reconstructor),
  };
}

export const encodePolicy = (policy: Policy): Uint8Array => encode('policy', ...policyParts(policy));

export function decodePolicy(file: Uint8Array): Policy {
  const stored = readSafetensors(file);
  const model = stored.files?.[MODEL];
  const policy = model
    ? onnxIn(stored.tensors, descriptionIn('policy', stored, onnxSchema), model)
    : convolutionalIn(stored.tensors, descriptionIn('policy', stored, policySchema));
  requireOnly([MODEL, ...Object.keys(policyParts(policy)[1])], stored);
  return policy;
}

const reconstructorSchema = z.object({
  binding: policyDescriptionSchema.shape.binding,
  reconstructor: reconstructorDescriptionSchema,
});

/** By itself, for the metadata of an ONNX export. */
export function encodeReconstructor({ description, weights }: LearnedReconstructor, binding: Binding): Uint8Array {
  const described = reconstructorSchema.parse({ binding, reconstructor: description });
  return encode('reconstructor', described, networkTensors('reconstructor', weights, description));
}

export function decodeReconstructor(
  file: Uint8Array,
): Pick<Policy, 'reconstructor'> & { description: { binding: Binding } } {
  const stored = readSafetensors(file);
  const { binding, reconstructor } = descriptionIn('reconstructor', stored, reconstructorSchema);
  return { description: { binding }, reconstructor: reconstructorIn(stored.tensors, binding, reconstructor) };
}

const ids = new WeakMap<Policy, string>();

export function policyId(policy: Policy): string {
  const id = ids.get(policy) ?? createHash('sha256').update(encodePolicy(policy)).digest('hex').slice(0, 12);
  ids.set(policy, id);
  return id;
}

const checkpointSchema = policySchema.extend({ steps: z.array(z.int().nonnegative()).min(2) });

/** Optimiser 0 is the policy's and the rest are the ensemble's. */
export function encodeCheckpoint(state: AgentState): Uint8Array {
  const [description, tensors] = policyParts(policyOf(state));
  const networks = [state.policy, ...state.dynamics];
  networks.forEach((network, index) => {
    for (const name of OPTIMISER_ARRAYS)
      tensors[`optimiser.${index}.${name}`] = { shape: [network[name].length], data: network[name] };
  });
  return encode('checkpoint', { ...description, steps: networks.map(({ steps }) => steps) }, tensors);
}

export function decodeCheckpoint(file: Uint8Array): AgentState {
  const read = readSafetensors(file);
  const [stored, { tensors }] = [descriptionIn('checkpoint', read, checkpointSchema), read];
  const { description, reconstructor, projection } = convolutionalIn(tensors, stored);
  const [policy, ...dynamics] = stored.steps.map((steps, index): Trainable => {
    const shape = [weightCount((index === 0 ? policyArchitecture : dynamicsArchitecture)(description))];
    const [weights, meanGradient, meanSquare] = OPTIMISER_ARRAYS.map((name) =>
      tensorIn(tensors, `optimiser.${index}.${name}`, shape),
    );
    return { weights, meanGradient, meanSquare, steps };
  });
  return { description, reconstructor, projection, policy, dynamics };
}

const warmUpSchema = z.object({ frames: z.int().positive(), cells: z.int().positive() });

function warmUpShapes({ frames, cells }: z.infer<typeof warmUpSchema>): Record<keyof WarmUpArrays, number[]> {
  return { observation: [frames, cells], action: [frames, cells], residual: [frames, cells], streak: [frames] };
}

export function encodeWarmUp(arrays: WarmUpArrays): Uint8Array {
  const size = { frames: arrays.streak.length, cells: arrays.action.length / arrays.streak.length };
  return encode(
    'warm-up',
    size,
    mapValues(warmUpShapes(size), (shape, name) => ({ shape, data: arrays[name] })),
  );
}

export function decodeWarmUp(file: Uint8Array): WarmUpArrays {
  const stored = readSafetensors(file);
  const [size, { tensors }] = [descriptionIn('warm-up', stored, warmUpSchema), stored];
  return mapValues(warmUpShapes(size), (shape, name) => tensorIn(tensors, name, shape));
}
