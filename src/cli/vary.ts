// Reads `--vary key=a,b,c`. The values stay text, to be read as those of `--set` are.
import { listSettings, nearestKey } from '../config/index.js';
import { InputError } from '../errors.js';
import { UNPRINTABLE } from '../experiments/index.js';

export interface Axis {
  key: string;
  values: string[];
}

// A quote opens a string only where a value can start, so that a path may hold an apostrophe.
const STRING_OR_PUNCTUATION = /(?<=^|[\s,[{=])(?:"(?:\\.|[^"\\])*"|'[^']*')|[[\]{},]/g;

/** At each comma that is not inside a list, a table or a string. */
function splitValues(key: string, text: string): string[] {
  const commas: number[] = [];
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(STRING_OR_PUNCTUATION)) {
    if (token === '[' || token === '{') depth++;
    if (token === ']' || token === '}') depth--;
    if (token === ',' && depth === 0) commas.push(index);
  }
  if (depth !== 0) throw new InputError(`--vary ${key} has a bracket without its partner`);
  return [-1, ...commas].map((comma, index) => text.slice(comma + 1, commas.at(index)).trim());
}

function parseAxis(text: string): Axis {
  const [, key, list] = /^\s*([^=]*?)\s*=(.*)$/s.exec(text) ?? [];
  if (!key || text.search(UNPRINTABLE) >= 0)
    throw new InputError(`--vary needs path.to.key=A,B,C on one line, not ${JSON.stringify(text)}`);
  if (!listSettings().some((setting) => setting.key === key))
    throw new InputError(`--vary has the unknown setting ${JSON.stringify(key)}; the nearest is ${nearestKey(key)}`);
  const values = splitValues(key, list);
  if (values.includes('')) throw new InputError(`--vary ${key} has an empty value; write "" for an empty text`);
  return { key, values };
}

/** `taken` has the settings that other options give, each with its option. They are sorted by key. */
export function parseAxes(texts: string[], taken: [key: string, option: string][]): Axis[] {
  const axes: Axis[] = [];
  for (const axis of texts.map(parseAxis)) {
    if (axes.some(({ key }) => key === axis.key))
      throw new InputError(`--vary ${axis.key} is given twice; give all of its values at once`);
    // A whole section may be given as one table.
    const clash = taken.find(([key]) => `${axis.key}.`.startsWith(`${key}.`));
    if (clash) throw new InputError(`${axis.key} is given by both --vary and ${clash[1]}; leave one out`);
    axes.push(axis);
  }
  return axes.sort((a, b) => (a.key < b.key ? -1 : 1));
}
