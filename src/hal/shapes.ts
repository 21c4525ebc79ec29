// Mirror shapes as users give them. What does not fit is refused with a `ValidationError`.
import { ValidationError } from '../errors.js';
import type { MirrorDescription } from './bench.js';

/** From one value for each cell of the grid, or for each actuator in the mirror's order. */
export function onGrid(
  values: Float32Array,
  { geometry: { actuatorMap, actuatorsAcross }, actuators: cells }: MirrorDescription,
  shape = [values.length],
): Float32Array {
  const axes = shape.filter((extent) => extent !== 1);
  if (axes.length > 1 && axes.join() !== `${actuatorsAcross},${actuatorsAcross}`) {
    throw new ValidationError(
      `it has shape [${shape.join(', ')}], but the mirror's grid is ${actuatorsAcross} × ${actuatorsAcross}`,
    );
  }
  if (values.length === actuatorMap.length) return values.map((value, cell) => (actuatorMap[cell] ? value : 0));
  if (values.length !== cells.length) {
    throw new ValidationError(
      `it has ${values.length} values, but the mirror has ${cells.length} actuators on a ${actuatorsAcross} × ${actuatorsAcross} grid`,
    );
  }
  const grid = new Float32Array(actuatorMap.length);
  cells.forEach((cell, actuator) => (grid[cell] = values[actuator]));
  return grid;
}

export function requireWithinStroke(
  shape: Float32Array,
  { strokeMin, strokeMax, geometry }: MirrorDescription,
): Float32Array {
  const cell = shape.findIndex((value) => !(value >= Math.fround(strokeMin) && value <= Math.fround(strokeMax)));
  if (cell < 0) return shape;
  const place = `[${Math.floor(cell / geometry.actuatorsAcross)}, ${cell % geometry.actuatorsAcross}]`;
  throw new ValidationError(
    `actuator ${place} would be at ${shape[cell].toPrecision(3)}, outside the stroke of ${strokeMin} to ${strokeMax} command units`,
  );
}
