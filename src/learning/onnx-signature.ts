// What an ONNX model must take and give to be a policy. It is laid out in docs/own-controllers.md.
import { inspectOnnx, type OnnxPort, type RecordedProgram, sizeOf } from '../compute/index.js';
import { FormatError } from '../formats/index.js';
import { MAX_HISTORY } from './settings.js';

export const PAST_INPUTS = ['pastObservations', 'pastActions'] as const;

const NAME = /^[a-z][\w.]*$/i;
const MOST_STATE_VALUES = 2 ** 22;

const described = ({ name, shape }: OnnxPort): string =>
  `${JSON.stringify(name)} of shape [${shape.map((extent) => extent || '?').join(', ')}]`;

function fitted(port: OnnxPort, shape: number[]): number[] {
  if (!port.isFloat32) throw new FormatError(`its ${JSON.stringify(port.name)} is not float32`);
  // A tracing exporter may not know an output's shape. The trial run then does.
  const isOpen = port.shape.length === 0;
  if (
    isOpen ||
    (port.shape.length === shape.length && port.shape.every((extent, axis) => !extent || extent === shape[axis]))
  )
    return shape;
  throw new FormatError(`it has ${described(port)}, and this bench needs [${shape.join(', ')}]`);
}

/** Outputs are without their prefix. Each but `action` is the next value of the input that has its name. */
export function onnxSignature(model: Uint8Array, across: number): Omit<RecordedProgram, 'body'> & { history: number } {
  const ports = inspectOnnx(model);
  const [inputs, outputs]: Record<string, number[]>[] = [{}, {}];
  const output = (name: string): OnnxPort | undefined => ports.outputs.find((port) => port.name === name);
  let history = 1;
  for (const port of ports.inputs) {
    const { name, shape } = port;
    const next = NAME.test(name) && name !== 'action' && output(`out.${name}`);
    if (name === 'observation') {
      inputs[name] = fitted(port, [1, 1, across, across]);
    } else if (PAST_INPUTS.some((past) => past === name)) {
      if (!(shape[1] > 0 && shape[1] < MAX_HISTORY))
        throw new FormatError(
          `it has ${described(port)}, whose second extent must be fixed, from 1 to ${MAX_HISTORY - 1} frames`,
        );
      inputs[name] = fitted(port, [1, shape[1], across, across]);
      history = Math.max(history, 1 + shape[1]);
    } else if (next) {
      inputs[name] = outputs[name] = fitted(
        next,
        fitted(
          port,
          shape.map((extent) => extent || 1),
        ),
      );
      if (sizeOf(inputs[name]) > MOST_STATE_VALUES)
        throw new FormatError(`its state ${described(port)} is over the limit of ${MOST_STATE_VALUES} values`);
    } else {
      throw new FormatError(
        `it takes ${described(port)}; a policy takes observation, ${PAST_INPUTS.join(', ')}, and any state X for which it gives out.X`,
      );
    }
  }
  const action = output('out.action') ?? output('action');
  if (!('observation' in inputs)) throw new FormatError('it has no input named observation');
  if (!action)
    throw new FormatError(`it gives no out.action, only ${ports.outputs.slice(0, 5).map(described).join(', ')}`);
  return { inputs, outputs: { ...outputs, action: fitted(action, inputs.observation) }, history };
}
