// Policies, checkpoints and warm-up buffers as safetensors. The layouts are in docs/files.md.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { dot, mapValues, mixRows, norm, Random, rowsOf, sizeOf } from '../compute/index.js';
import { FormatError, readSafetensors, type Safetensors, writeSafetensors } from '../formats/index.js';
import { type AgentState, policyOf } from './agent.js';
import { inputPlanesOf, reconstructorDescriptionSchema } from './learned-reconstructor.js';
import { dynamicsArchitecture } from './losses.js';
import { type Architecture, layerShapes, weightCount } from './network.js';
import { OPTIMISER_ARRAYS, type Trainable } from './optimiser.js';
import { type Policy, policyArchitecture, policyDescriptionSchema } from './policy.js';
import type { WarmUpArrays } from './warm-up-buffer.js';

const VERSIONS = ['1', '2'];
const MOST_PROJECTION_GAIN = 4;
type Tensors = Safetensors['tensors'];

/** Version 2 adds to a reconstructor's description. What needs none of that is still version 1, and so keeps its id. */
function encode(kind: string, description: Record<string, unknown>, tensors: Tensors): Uint8Array {
  const added = Object.entries(description.reconstructor ?? {}).filter(
    ([key, value]) => value !== undefined && !['inputPlanes', 'filters', 'scale'].includes(key),
  );
  const metadata = {
    format: `pclb-${kind}`,
    version: added.length > 0 ? '2' : '1',
    description: JSON.stringify(description),
  };
  return writeSafetensors({ metadata, tensors });
}

function decode<Description>(kind: string, file: Uint8Array, schema: z.ZodType<Description>): [Description, Tensors] {
  const { metadata, tensors } = readSafetensors(file);
  if (metadata.format !== `pclb-${kind}`) throw new FormatError(`this is not a pclb ${kind} file`);
  if (!VERSIONS.includes(metadata.version)) {
    throw new FormatError(
      `it has format version ${JSON.stringify(metadata.version)}, and this release reads ${VERSIONS.join(' and ')}`,
    );
  }
  try {
    return [schema.parse(JSON.parse(metadata.description)), tensors];
  } catch {
    throw new FormatError(`the ${kind}'s description is damaged`);
  }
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

function networkTensors(network: string, weights: Float32Array, architecture: Architecture): Tensors {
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

const policySchema = z.object({
  policy: policyDescriptionSchema,
  reconstructor: reconstructorDescriptionSchema.optional(),
});

function policyParts({
  description,
  weights,
  reconstructor,
  projection,
}: Policy): [z.infer<typeof policySchema>, Tensors] {
  const cells = description.binding.actuatorMap.length;
  const tensors = {
    ...(projection && { projection: { shape: [cells, cells], data: projection } }),
    ...networkTensors('policy', weights, policyArchitecture(description)),
    ...(reconstructor && networkTensors('reconstructor', reconstructor.weights, reconstructor.description)),
  };
  // Parsing fixes the order of the keys, and with it the policy's id.
  return [policySchema.parse({ policy: description, reconstructor: reconstructor?.description }), tensors];
}

function policyFrom({ policy, reconstructor }: z.infer<typeof policySchema>, tensors: Tensors): Policy {
  if (reconstructor && reconstructor.inputPlanes !== inputPlanesOf(policy.binding.pupilImages, reconstructor)) {
    throw new FormatError("its reconstructor does not take the sensor's pupil images");
  }
  const cells = policy.binding.actuatorMap.length;
  if (reconstructor?.biasAcross && reconstructor.biasAcross ** 2 !== cells)
    throw new FormatError("its reconstructor is not for the mirror's grid");
  return {
    description: policy,
    weights: networkIn(tensors, 'policy', policyArchitecture(policy)),
    projection:
      'projection' in tensors ? requireProjection(tensorIn(tensors, 'projection', [cells, cells])) : undefined,
    reconstructor: reconstructor && {
      description: reconstructor,
      weights: networkIn(tensors, 'reconstructor', reconstructor),
    },
  };
}

export const encodePolicy = (policy: Policy): Uint8Array => encode('policy', ...policyParts(policy));
export const decodePolicy = (file: Uint8Array): Policy => policyFrom(...decode('policy', file, policySchema));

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
  const [stored, tensors] = decode('checkpoint', file, checkpointSchema);
  const { description, reconstructor } = policyFrom(stored, tensors);
  const [policy, ...dynamics] = stored.steps.map((steps, index): Trainable => {
    const shape = [weightCount((index === 0 ? policyArchitecture : dynamicsArchitecture)(description))];
    const [weights, meanGradient, meanSquare] = OPTIMISER_ARRAYS.map((name) =>
      tensorIn(tensors, `optimiser.${index}.${name}`, shape),
    );
    return { weights, meanGradient, meanSquare, steps };
  });
  return { description, reconstructor, policy, dynamics };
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
  const [size, tensors] = decode('warm-up', file, warmUpSchema);
  return mapValues(warmUpShapes(size), (shape, name) => tensorIn(tensors, name, shape));
}
