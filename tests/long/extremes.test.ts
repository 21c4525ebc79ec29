// No setting, at either end of its range, hangs the server or makes a number of its status NaN.
import { expect, it } from 'vitest';
import { Random } from '../../src/compute/index.js';
import { listSettings, timingOf } from '../../src/config/index.js';
import { ERROR_CODES, type RpcError } from '../../src/protocol/index.js';
import { serveBench } from '../support/bench.js';
import { extremeOf, numbersIn } from '../support/bounds.js';

const effort = Number(process.env.PCLB_FUZZ ?? 1);
const live = listSettings().filter(({ key, schema }) => timingOf(key) === 'live' && numbersIn(schema).length > 0);

it(
  'answers, and reports only finite numbers, at the ends of every live setting',
  { timeout: 600_000 * effort },
  async () => {
    const [bench, random] = [await serveBench(), new Random(effort, 'extremes')];
    const set = (path: string, value: unknown) => bench.call('config.set', { path, value: value as never });
    for (const { key, schema } of Array.from({ length: 4 * effort }, () => live).flat()) {
      const [{ value: usual }, value] = [await bench.call('config.get', { path: key }), extremeOf(schema, random)];
      const tried = `${key} = ${JSON.stringify(value)}`;
      await set(key, value).catch((error: RpcError) => {
        if (error.code !== ERROR_CODES.invalidParams) throw new Error(tried, { cause: error });
      });
      const { strehl, residualNm, reason } = await bench.after(30);
      expect(
        [strehl, residualNm].filter((number) => number !== null && !Number.isFinite(number)),
        tried,
      ).toEqual([]);
      expect(reason ?? '', tried).not.toMatch(/finite|thread/);
      await set(key, usual);
      await bench.call('loop.reset');
      await bench.call('loop.close');
    }
  },
);
