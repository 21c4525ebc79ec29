// Every number that a user can give has two finite bounds.
import { expect, it } from 'vitest';
import { z } from 'zod';
import { listSettings } from '../src/config/index.js';
import { methods } from '../src/protocol/index.js';
import { numbersIn } from './support/bounds.js';

// Any seed will do, a module checks its own options, and shapes are held to the stroke.
const UNBOUNDED = /^(seed|hardware\.options|config\.set|mirror\.shape|sensor\.offset)\b/;

it('bounds every numeric setting and parameter', () => {
  const parameters = Object.entries(methods).map(([key, { params }]) => ({
    key,
    schema: z.toJSONSchema(params, { io: 'input', unrepresentable: 'any' }),
  }));
  const isOpen = ({ least, most }: { least: number; most: number }): boolean => !(least >= -1e13 && most <= 1e13);
  const open = [...listSettings(), ...parameters].filter(({ schema }) => numbersIn(schema).some(isOpen));
  expect(open.map(({ key }) => key).filter((key) => !UNBOUNDED.test(key))).toEqual([]);
});
