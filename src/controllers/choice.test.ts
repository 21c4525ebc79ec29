import { expect, it } from 'vitest';
import { configSchema } from '../config/index.js';
import { models } from '../protocol/index.js';
import { choiceFrom, CONTROLLERS, controllerSettings } from './choice.js';

it('has names that fit a recording, and that no other section of the configuration has taken', () => {
  for (const name of CONTROLLERS) expect(models.controller.safeParse(name).success, name).toBe(true);
  for (const [name, schema] of Object.entries(controllerSettings))
    expect(Reflect.get(configSchema.shape, name), name).toBe(schema);
});

it("offers no procedure's controller to an operator", () => {
  expect(() => choiceFrom({}, 'pokes', 'linear')).toThrow(/no controller "pokes"; choose from .*integrator/);
});
