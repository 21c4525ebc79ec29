// A policy from any file that users bring: our own, the published PO4AO weights, or an ONNX model.
import { z } from 'zod';
import { inspectOnnx } from '../compute/index.js';
import type { Config } from '../config/index.js';
import { bindingOf, requireFit } from '../controllers/index.js';
import { InputError } from '../errors.js';
import {
  FormatError,
  gunzipped,
  holdsTensors,
  isSafetensors,
  readArrays,
  readDecoded,
  readSafetensors,
  type Safetensors,
} from '../formats/index.js';
import type { BenchDescription } from '../hal/index.js';
import {
  decodePolicy,
  decodeReconstructor,
  isPublishedPolicy,
  leak,
  type OnnxPolicy,
  onnxSignature,
  type Policy,
  publishedPolicy,
} from '../learning/index.js';
import { models, type UploadOptions } from '../protocol/index.js';
import type { Policies } from './policies.js';

export type ImportOptions = Omit<UploadOptions<'policies'>, 'label' | 'origin'>;

interface Target {
  config: Pick<Config, 'policy'>;
  bench: BenchDescription;
}

const PUBLISHED_DEFAULTS = { leak: 0.99, actionLimit: 0.08 };

const decimal = z.string().trim().min(1).pipe(z.coerce.number<string>());
const onnxMetadata = z
  .object({
    leak: decimal.pipe(leak),
    actionLimit: decimal.pipe(z.number().positive()),
    unitNm: decimal.pipe(z.number().positive()),
    delayFrames: decimal.pipe(z.int().positive()),
    frameRateHz: decimal.pipe(z.number().positive()),
    actuatorMap: z.string().regex(/^[01]+$/),
    calibration: z.string().max(200),
    reconstructor: z.union([z.literal('linear'), models.id, z.base64()]),
  })
  .partial();

function refuseOptions(options: ImportOptions, names: (keyof ImportOptions)[], kind: string): void {
  const given = names.find((name) => options[name] !== undefined);
  if (given) throw new InputError(`the option ${given} is not for ${kind}, which has its own`);
}

function onnxPolicy(
  file: Uint8Array,
  { config, bench }: Target,
  options: ImportOptions,
): [OnnxPolicy, lender?: string] {
  refuseOptions(options, ['order', 'activation'], 'an ONNX model');
  // A copy, since a view would cross threads with all of its buffer.
  const model = new Uint8Array(file);
  const { data, error } = onnxMetadata.safeParse(inspectOnnx(model).metadata);
  if (error)
    throw new FormatError(`its metadata ${String(error.issues[0].path[0])} is not valid: ${error.issues[0].message}`);
  const { leak: own = config.policy.leak, actionLimit, calibration = '', reconstructor, ...trainedFor } = data;
  const { history } = onnxSignature(model, bench.mirror.geometry.actuatorsAcross);
  const limits = { leak: options.leak ?? own, actionLimit: options.actionLimit ?? actionLimit };
  const binding = { ...bindingOf(bench), ...trainedFor };
  return [{ description: { history, ...limits, binding, calibration }, model }, reconstructor];
}

function tensorsIn(file: Uint8Array): Safetensors {
  if (isSafetensors(file)) return readSafetensors(file);
  const named = readArrays(file).map(({ header, shape, data }) => [String(header.EXTNAME), { shape, data }] as const);
  return { metadata: {}, tensors: Object.fromEntries(named) };
}

function tensorPolicy(file: Uint8Array, { bench }: Target, options: ImportOptions): [Policy, lender?: string] {
  const tensors = tensorsIn(file);
  if (tensors.metadata.format?.startsWith('pclb')) {
    refuseOptions(options, ['leak', 'actionLimit', 'order', 'activation'], 'a pclb policy');
    return [decodePolicy(file)];
  }
  if (!isPublishedPolicy(tensors))
    throw new InputError(
      'this is neither a pclb policy nor published PO4AO weights, which have a tensor named "net.0.weight"',
    );
  const settings = { ...PUBLISHED_DEFAULTS, ...options, actuators: bench.mirror.actuators };
  return [publishedPolicy(tensors, bindingOf(bench), settings)];
}

/** It is refused unless it is for this bench. A reconstructor is lent by a stored policy, or is in the model's metadata. */
export async function importPolicy(
  packed: Uint8Array,
  target: Target,
  policies: Pick<Policies, 'load'>,
  options: ImportOptions = {},
): Promise<Policy> {
  const file = gunzipped(packed);
  const [policy, own] = (holdsTensors(file) ? tensorPolicy : onnxPolicy)(file, target, options);
  const name = options.reconstructor ?? own;
  if (name === 'linear') policy.reconstructor = undefined;
  requireFit(policy, { bench: target.bench });
  if (name === undefined || name === 'linear') return policy;
  const isNamed = name === options.reconstructor || models.id.safeParse(name).success;
  const lender = isNamed ? await policies.load(name) : decodeReconstructor(Buffer.from(name, 'base64'));
  requireFit(lender, { bench: target.bench });
  // Only that knows the sensor, until a calibration has found its pupil images.
  policy.description.binding = lender.description.binding;
  return { ...policy, reconstructor: lender.reconstructor };
}

export async function readPolicyFile(
  path: string,
  target: Target,
  policies: Policies,
  options: ImportOptions = {},
): Promise<Policy> {
  const { reconstructor = 'linear' } = options;
  if (reconstructor !== 'linear' && !models.id.safeParse(reconstructor).success)
    throw new InputError('--reconstructor must be linear, or the id of a stored policy');
  return readDecoded(path, (bytes) => importPolicy(bytes, target, policies, options));
}
