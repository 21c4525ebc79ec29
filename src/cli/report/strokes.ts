// How each series is drawn: a colour for its controller or its name, and a dash and a marker for its settings.
import { describeKind } from './controllers.js';
import type { Series } from './series.js';

export interface Stroke {
  colour: string;
  dash?: string;
  marker: (typeof PATTERNS)[number]['marker'];
}

const PATTERNS = [
  { marker: 'circle' },
  { marker: 'square', dash: '8 4' },
  { marker: 'triangle', dash: '2 3' },
  { marker: 'diamond', dash: '11 3 2 3' },
] as const;
const SPARE_COLOURS = ['#d55e00', '#56b4e9', '#117733', '#332288', '#999933', '#44aa99'];
// Hues this far apart never repeat.
const GOLDEN_ANGLE_DEG = 137.5;

/** In the order of `all`, and no two the same. */
export function strokesOf(all: Series[]): Stroke[] {
  const families = Map.groupBy(all, ({ kind, name }) => JSON.stringify([kind, name]));
  // Colour is the easiest to tell apart, so a lone controller's settings get it too.
  const perColour = families.size === 1 ? 1 : PATTERNS.length;
  const strokes = new Map<Series, Stroke>();
  const used = new Set<string>();
  let spares = 0;
  const spare = (): string => SPARE_COLOURS.at(spares++) ?? `hsl(${(spares * GOLDEN_ANGLE_DEG) % 360} 65% 40%)`;

  for (const family of families.values()) {
    let colour = '';
    for (const [index, series] of family.entries()) {
      const own = describeKind(series.kind).colour;
      if (index % perColour === 0) colour = own && !used.has(own) ? own : spare();
      used.add(colour);
      strokes.set(series, { colour, ...PATTERNS[index % PATTERNS.length] });
    }
  }
  return all.map((series) => strokes.get(series)!);
}
