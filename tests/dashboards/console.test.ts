// A bench day through the page, in Chromium (CHROMIUM, or /usr/bin/chromium).
import { join } from 'node:path';
import { chromium, type Locator, type Page } from 'playwright-core';
import { expect, it, onTestFinished } from 'vitest';
import { WAITING } from '../support/bench.js';
import { emptyFolder } from '../support/folders.js';
import { serveForTest, stopServer } from '../support/server.js';

const PATIENCE = { timeout: 90_000 };
const MARKUP = '<img src=x onerror="document.title=1"> <b>best</b>';

async function openPage(url: string) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
    args: ['--disable-background-networking'],
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1366, height: 700 } });
  const problems: string[] = [];
  page.setDefaultTimeout(PATIENCE.timeout);
  page.on('pageerror', ({ message }) => problems.push(message));
  page.on(
    'request',
    (request) =>
      /^(blob|data):/.test(request.url()) ||
      request.url().startsWith(new URL(url).origin) ||
      problems.push(request.url()),
  );
  await page.goto(url);
  const button = (name: string, within: Page | Locator = page): Locator =>
    within.getByRole('button', { name, exact: true });
  return {
    page,
    problems,
    button,
    press: (name: string, within?: Locator): Promise<void> => button(name, within).click(),
    sees: (text: string | RegExp): Promise<void> => page.getByText(text).first().waitFor(),
    expectState: (state: string): Promise<void> =>
      expect.poll(() => page.getByLabel('Loop state').textContent(), PATIENCE).toBe(state),
    strehl: async (): Promise<number> => Number(await page.locator('dt:text("Strehl ratio") + dd').textContent()),
    type: async (field: Locator, text: string): Promise<void> => {
      await field.fill(text);
      await field.press('Enter');
    },
    /** With SCREENSHOTS set to a folder. */
    shoot: (name: string) =>
      process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) }),
  };
}

it('does a bench day, through a restart of the server', async () => {
  const options = { data: emptyFolder(), set: [WAITING] };
  const served = await serveForTest(options);
  const { page, problems, button, press, sees, expectState, strehl, type, shoot } = await openPage(
    `${served.url}/#token=${served.token}`,
  );
  await expectState('open');
  expect(page.url()).not.toContain(served.token);
  await sees('Calibrate first.');
  await press('Calibrations');
  await press('Calibrate');
  await sees(/44 modes · delay 2/);

  await press('Policies');
  await press('Bootstrap');
  await sees(/Running the bootstrap: [1-9]/);
  await shoot('bootstrap');
  await press('Cancel');
  await sees('it was cancelled');
  await press('Bootstrap');
  const first = page.getByRole('row').filter({ hasText: 'bootstrap' });
  await type(first.getByLabel('Label'), MARKUP);

  await press('Loop');
  await type(page.getByLabel('r0 (m)'), '0.06');
  await press('Close loop');
  await expect.poll(strehl, PATIENCE).toBeGreaterThan(0.6);
  await press('integrator');
  await expect.poll(strehl, PATIENCE).toBeLessThan(0.35);
  await shoot('integrator');
  await type(page.getByLabel('Gain', { exact: true }), '9');
  await sees('integrator.gain is 9');
  await type(page.getByLabel('Gain', { exact: true }), '0.4');
  await expect
    .poll(async () => (await served.operator.call('config.get', { path: 'integrator.gain' })).value)
    .toBe(0.4);
  await page.getByLabel('Leak').fill('0.1');
  await press('policy');
  expect(await page.getByLabel('Leak').inputValue()).toBe('0.95');
  await expect.poll(strehl, PATIENCE).toBeGreaterThan(0.6);
  await expect.poll(() => page.locator('.picture .age:not(.old)').count(), PATIENCE).toBe(4);

  await press('Recordings');
  await press('Start recording');
  await sees(/^[1-9]\d* frames, 0 lost/);
  await press('Stop recording');
  await sees(/frames · \d+ MiB · it was stopped/);

  await press('Policies');
  // The newest may still be on trial, so two are needed for one that was kept.
  await served.until(({ training }) => training.swaps - training.rollbacks >= 2);
  await press('Pin');
  await sees('Policy, pinned');
  const [download] = await Promise.all([page.waitForEvent('download'), press('Download', first)]);
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), press('Upload')]);
  await chooser.setFiles(await download.path());
  await expect.poll(() => served.output.stderr).toContain('console calls POST /api/policies');
  const trained = (await served.operator.call('status')).policy;
  await type(page.locator('tr[aria-current=true]').getByLabel('Label'), 'evening');
  await press('Loop');
  await press('Open loop');
  await press('Policies');
  await press('Activate', first);
  await expect.poll(() => first.getAttribute('aria-current')).toBe('true');
  await press('Roll back');
  await served.until(({ policy }) => policy === trained);
  await shoot('policies');

  await stopServer(served);
  await sees(/^Stale: nothing heard/);
  await expectState('unknown');
  await shoot('stale');
  const again = await serveForTest({ ...options, args: ['--port', new URL(served.url).port] });
  await expectState('open');
  expect(await first.getByLabel('Label').inputValue()).toBe(MARKUP);
  await press('Loop');
  await press('Close loop');
  await expectState('closed');

  await again.operator.call('auth', { name: MARKUP });
  await again.operator.call('control.take', { force: true });
  await again.operator.call('config.set', { path: 'simulator.fault', value: 'no-light' });
  await sees(/^Tripped, because the light was lost/);
  await sees(`${MARKUP} #`);
  await shoot('tripped');
  await again.operator.call('config.set', { path: 'simulator.fault', value: 'none' });
  await press('Take over');
  await press('Reset');
  await press('Close loop');
  await expectState('closed');

  await page.reload();
  await expectState('closed');
  await expect.poll(() => button('Open loop').getAttribute('aria-disabled')).toBe('false');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await expectState('open');
  expect([await page.title(), await page.locator('img, b').count(), problems]).toEqual(['pclb console', 0, []]);
  expect(await page.evaluate('[document.documentElement.scrollWidth, document.documentElement.scrollHeight]')).toEqual([
    1366, 700,
  ]);
}, 400_000);

it('says that it only watches, until it is given the token', async () => {
  const served = await serveForTest();
  const { page, button, press, sees, expectState, type } = await openPage(served.url);
  await expectState('closed');
  await button('integrator').press('Enter');
  expect(await page.getByRole('status').last().textContent()).toContain('only watching');
  await type(page.getByLabel('Operator token'), 'guess');
  await sees('that is not the operator token');
  await type(page.getByLabel('Operator token'), served.token);
  await press('Open loop');
  await expectState('open');

  await stopServer(served);
  await serveForTest({ args: ['--port', new URL(served.url).port] });
  await page.getByLabel('Operator token').waitFor();
});
