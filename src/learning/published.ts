// The state dictionary of a published PO4AO policy (Nousiainen et al.), saved as safetensors or .npz.
import { dot, rowsOf } from '../compute/index.js';
import { FormatError, type Safetensors } from '../formats/index.js';
import { networkIn, networkTensors, requireOnly, requireProjection, tensorIn } from './files.js';
import { type Form, formOf } from './network.js';
import {
  type Binding,
  cellsOf,
  type ConvolutionalPolicy,
  policyArchitecture,
  policyDescriptionSchema,
} from './policy.js';

// A projection on a mirror's low-order modes keeps a tilt; one whose actuators are in another order does not.
const LEAST_TILT_KEPT = 0.8;

/** What the file does not hold. */
export interface PublishedSettings {
  leak: number;
  actionLimit: number;
  /** How `F` numbers the actuators, if the file has no `xvalid` and `yvalid`, and it is not as the mirror does. */
  order?: 'rows' | 'columns';
  activation?: Form['activation'];
  actuators: number[];
}

export const isPublishedPolicy = ({ tensors }: Safetensors): boolean => 'net.0.weight' in tensors;

function actuatorOrder(
  tensors: Safetensors['tensors'],
  actuatorMap: string,
  { order, actuators }: PublishedSettings,
): number[] {
  const across = Math.sqrt(actuatorMap.length);
  const byRow = cellsOf({ actuatorMap });
  if (!('xvalid' in tensors && 'yvalid' in tensors))
    return order ? { rows: byRow, columns: byRow.toSorted((a, b) => (a % across) - (b % across)) }[order] : actuators;
  // The published code indexes [xvalid, yvalid], so its x is our row.
  const cells = Array.from(tensors.xvalid.data, (row, actuator) => row * across + tensors.yvalid.data[actuator]);
  if (cells.toSorted((a, b) => a - b).join() !== byRow.join())
    throw new FormatError("its xvalid and yvalid are not this mirror's actuator map");
  return cells;
}

/** Cells without an actuator pass through, as they do in the published network. */
function projectionIn(tensors: Safetensors['tensors'], actuatorMap: string, settings: PublishedSettings): Float32Array {
  const { shape } = tensors.F;
  const count = actuatorMap.replaceAll('0', '').length;
  if (shape.at(-1) !== count)
    throw new FormatError(`its matrix F is for ${shape.at(-1)} actuators, and this mirror has ${count}`);
  const rows = rowsOf(tensorIn(tensors, 'F', [...shape.slice(0, -2).fill(1), count, count]), count);
  const cells = actuatorOrder(tensors, actuatorMap, settings);
  const size = actuatorMap.length;

  const across = Math.sqrt(size);
  const keeps = (slope: (cell: number) => number): boolean => {
    const tilt = Float32Array.from(cells, (cell) => slope(cell) - (across - 1) / 2);
    return (
      dot(
        tilt,
        Float32Array.from(rows, (row) => dot(row, tilt)),
      ) >=
      LEAST_TILT_KEPT * dot(tilt, tilt)
    );
  };
  if (
    !settings.order &&
    !('xvalid' in tensors) &&
    !(keeps((cell) => cell % across) && keeps((cell) => Math.floor(cell / across)))
  ) {
    throw new FormatError(
      'its matrix F does not seem to number the actuators as the mirror does; save xvalid and yvalid with it, or give the order',
    );
  }

  const projection = new Float32Array(size * size);
  for (let cell = 0; cell < size; cell++) projection[cell * size + cell] = 1;
  cells.forEach((to, row) => cells.forEach((from, column) => (projection[to * size + from] = rows[row][column])));
  return requireProjection(projection);
}

/** The file does not say what bench it is from, so it is taken to be in this one's units and timing. */
export function publishedPolicy(file: Safetensors, binding: Binding, settings: PublishedSettings): ConvolutionalPolicy {
  const [{ tensors }, { leak, actionLimit, activation }] = [file, settings];
  const layers = Object.keys(tensors).filter((name) => /^net\.\d+\.weight$/.test(name)).length;
  const [filters, planes, kernel] = tensors['net.0.weight'].shape;
  if (planes % 2 === 0)
    throw new FormatError(`its network takes ${planes} planes, as a dynamics model does; a policy takes an odd number`);
  const given = {
    history: (planes + 1) / 2,
    filters,
    leak,
    actionLimit,
    observationScale: 1,
    actionScale: 1,
    binding,
    calibration: '',
    ...formOf({ layers, kernel: kernel as Form['kernel'], activation }),
  };
  const { data: description, error } = policyDescriptionSchema.safeParse(given);
  if (!description)
    throw new FormatError(`its ${String(error.issues[0].path[0])} is out of range: ${error.issues[0].message}`);
  const architecture = policyArchitecture(description);
  const weights = networkIn(tensors, 'net', architecture);
  requireOnly(['F', 'xvalid', 'yvalid', ...Object.keys(networkTensors('net', weights, architecture))], file);
  return {
    description,
    weights,
    projection: 'F' in tensors ? projectionIn(tensors, binding.actuatorMap, settings) : undefined,
  };
}
