// The numbers in a JSON schema, and values that put each at one end of its range.
import type { z } from 'zod';
import type { Random } from '../../src/compute/index.js';

type Schema = z.core.JSONSchema.JSONSchema;

const partsOf = ({ properties = {}, items, prefixItems = [], anyOf = [] }: Schema): Schema[] =>
  [...Object.values(properties), items, ...prefixItems, ...anyOf].filter(
    (part) => typeof part === 'object',
  ) as Schema[];

export function numbersIn(schema: Schema): { least: number; most: number }[] {
  if (schema.type !== 'number' && schema.type !== 'integer') return partsOf(schema).flatMap(numbersIn);
  if (schema.enum) return [];
  const { minimum, maximum, exclusiveMinimum = -Infinity, exclusiveMaximum = Infinity } = schema;
  return [{ least: minimum ?? Number(exclusiveMinimum) + 1e-300, most: maximum ?? Number(exclusiveMaximum) - 1e-300 }];
}

export function extremeOf(schema: Schema, random: Random): unknown {
  const extremes = partsOf(schema).map((part) => extremeOf(part, random));
  if (schema.type === 'array') return extremes;
  if (schema.properties)
    return Object.fromEntries(Object.keys(schema.properties).map((key, at) => [key, extremes[at]]));
  const range = numbersIn(schema).at(0);
  return range && Math.max(-1e308, Math.min(1e308, random.uniform(0, 1) < 0.5 ? range.least : range.most));
}
