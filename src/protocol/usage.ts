// Methods as a person types them.
import { z } from 'zod';
import { type MethodName, methods } from './methods.js';

type Schema = z.core.JSONSchema.JSONSchema;

export function parametersOf(name: MethodName): Record<string, Schema & { isRequired: boolean }> {
  const { properties = {}, required = [] } = z.toJSONSchema(methods[name].params, {
    io: 'input',
    unrepresentable: 'any',
  });
  return Object.fromEntries(
    Object.entries(properties).map(([key, schema]) => [
      key,
      { ...(schema as Schema), isRequired: required.includes(key) },
    ]),
  );
}

/** The words that a value, or each item of a list, may be. */
function choices(schema: Schema): string | undefined {
  if (schema.pattern) return 'ID';
  if (schema.items) return (schema.items as Schema).enum?.join(',');
  const alternatives = schema.anyOf?.map(choices);
  return alternatives?.every(Boolean) ? alternatives.join('|') : schema.enum?.join('|');
}

/** As in `stream.subscribe name=sensor|observation [maxHz=10]`. Of several choices, a default is the first. */
export function usageOf(name: MethodName): string {
  const parts = Object.entries(parametersOf(name)).map(([key, schema]) => {
    const part = `${key}=${choices(schema) ?? (schema.default === undefined ? '…' : JSON.stringify(schema.default))}`;
    return schema.isRequired ? part : `[${part}]`;
  });
  return [name, ...parts].join(' ');
}
