// Where a mirror's actuators lie on the pupil.
import { z } from 'zod';

export type Point = [y: number, x: number];

/** The grid is first mirrored in x if it `isFlipped`, then turned from +x towards +y, magnified and shifted. */
export const registrationSchema = z.object({
  isFlipped: z.boolean(),
  turnDeg: z.number(),
  scale: z.number().positive(),
  shiftPitches: z.tuple([z.number(), z.number()]),
});

export type Registration = z.infer<typeof registrationSchema>;

export const NOMINAL_REGISTRATION: Registration = { isFlipped: false, turnDeg: 0, scale: 1, shiftPitches: [0, 0] };

/** Each cell of the grid, row by row, in pitches from its centre. */
export const gridPoints = (across: number): Point[] =>
  Array.from({ length: across ** 2 }, (_, cell) => [
    Math.floor(cell / across) - (across - 1) / 2,
    (cell % across) - (across - 1) / 2,
  ]);

const sinCos = (degrees: number): number[] => [Math.sin, Math.cos].map((part) => part((degrees * Math.PI) / 180));

/** From the mirror's own pitches to the pupil's, of which there are `actuatorsAcross` - 1 in its diameter. */
export function onPupil({ isFlipped, turnDeg, scale, shiftPitches }: Registration, [y, x]: Point): Point {
  const [[sin, cos], along] = [sinCos(turnDeg), isFlipped ? -x : x];
  return [shiftPitches[0] + scale * (y * cos + along * sin), shiftPitches[1] + scale * (along * cos - y * sin)];
}

export function onMirror({ isFlipped, turnDeg, scale, shiftPitches }: Registration, point: Point): Point {
  const [[sin, cos], [y, x]] = [sinCos(turnDeg), point.map((value, axis) => (value - shiftPitches[axis]) / scale)];
  return [y * cos - x * sin, (isFlipped ? -1 : 1) * (x * cos + y * sin)];
}

/** The same mirror, moved by so many of its own pitches along its own axes. */
export const moved = (registration: Registration, pitches: Point): Registration => ({
  ...registration,
  shiftPitches: onPupil(registration, pitches),
});
