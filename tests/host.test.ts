import { expect, it } from 'vitest';
import { surveyHost } from '../src/system/index.js';
import { allowedCores } from '../src/threads/index.js';
import { emptyFolder } from './support/folders.js';
import { pclb, TINY } from './support/pclb.js';
import { tinyConfig } from './support/tiny.js';

it.runIf(allowedCores().length > 1)(
  'gives the loop the core that it is told to, and keeps the trainer off it and below it',
  async () => {
    const [core, ...others] = allowedCores();
    const { trainer, ...loop } = await surveyHost(tinyConfig(`loop.core=${core}`));
    expect(loop).toMatchObject({ cores: [core], flushesDenormals: true, collectsInSlack: true });
    expect(loop.timerSlackNs).toBeLessThanOrEqual(1);
    expect(trainer).toMatchObject({ cores: others, priority: 'background', flushesDenormals: true });
  },
);

it('refuses a core that is not there', async () => {
  const { code, stderr } = await pclb(
    'bench',
    'loop',
    '--config',
    TINY,
    '--data',
    emptyFolder(),
    '--set',
    'loop.core=1023',
  );
  expect([code, stderr]).toEqual([2, expect.stringContaining('loop.core is 1023')]);
});
