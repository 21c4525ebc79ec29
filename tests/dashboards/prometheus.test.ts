// The committed rules and panels against a real Prometheus, which scrapes a live server.
import { execFile, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { emptyFolder } from '../support/folders.js';
import { type Served, serveForTest } from '../support/server.js';

const PATIENCE = { timeout: 90_000, interval: 500 };

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

async function scraping({
  url,
  data,
}: Served): Promise<(expression: string) => Promise<{ metric: Record<string, string>; value: [number, string] }[]>> {
  const [folder, address] = [emptyFolder(), `127.0.0.1:${await freePort()}`];
  const config = readFileSync('dashboards/prometheus/prometheus.yml', 'utf8')
    .replace('pclb:8470', new URL(url).host)
    .replace('/run/secrets/pclb_token', join(data, 'token'))
    .replace('alerts.yml', resolve('dashboards/prometheus/alerts.yml'));
  writeFileSync(join(folder, 'prometheus.yml'), config);
  const prometheus = spawn(
    'prometheus',
    ['--config.file=prometheus.yml', '--storage.tsdb.path=series', `--web.listen-address=${address}`],
    { cwd: folder, stdio: 'ignore' },
  );
  await once(prometheus, 'spawn');
  onTestFinished(async () => {
    prometheus.kill();
    await once(prometheus, 'exit');
  });
  return async (query) => {
    const response = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query }).toString()}`);
    return ((await response.json()) as { data: { result: [] } }).data.result;
  };
}

it('passes the unit tests of its alert rules', async () => {
  expect(
    (await promisify(execFile)('promtool', ['test', 'rules', 'dashboards/prometheus/alerts.test.yml'])).stdout,
  ).toContain('SUCCESS');
});

it('gives data for every panel, and an alert when the camera stops', async () => {
  const set = ['bench.clock=realtime', 'bench.frameRateHz=500', 'simulator.sky.windMPerS=10'];
  const served = await serveForTest({ data: emptyFolder(), set });
  await served.until(({ training }) => training.swaps > 0);
  const ask = await scraping(served);
  const expressions = ['timing', 'learning']
    .flatMap(
      (name) =>
        (
          JSON.parse(readFileSync(`dashboards/grafana/json/${name}.json`, 'utf8')) as {
            panels: { targets: { expr: string }[] }[];
          }
        ).panels,
    )
    .flatMap(({ targets }) =>
      targets.map(({ expr }) =>
        expr.replaceAll('$instance', new URL(served.url).host).replaceAll('$__rate_interval', '30s'),
      ),
    );
  expect(expressions.length).toBeGreaterThan(30);
  for (const expression of expressions) {
    await expect
      .poll(async () => (await ask(expression)).some(({ value }) => Number.isFinite(Number(value[1]))), {
        ...PATIENCE,
        message: expression,
      })
      .toBe(true);
  }

  const input = await (await fetch(`${served.url}/metrics`)).text();
  expect(spawnSync('promtool', ['check', 'metrics'], { input, encoding: 'utf8' })).toMatchObject({
    status: 0,
    stderr: '',
  });
  const ruled = readFileSync('dashboards/prometheus/alerts.yml', 'utf8').match(/pclb_\w+/g)!;
  expect(ruled.filter((name) => !input.includes(`\n${name}`))).toEqual([]);

  const critical = async (): Promise<string[]> =>
    (await ask('ALERTS{alertstate="firing", severity="critical"}')).map(({ metric }) => metric.alertname).sort();
  expect(await critical()).toEqual([]);
  await served.operator.call('config.set', { path: 'simulator.fault', value: 'camera-stops' });
  await expect.poll(critical, PATIENCE).toEqual(['PclbNoFrames', 'PclbTripped']);
  expect((await ask('pclb_trips_total > 0')).map(({ metric }) => metric.reason)).toEqual(['stale']);
}, 400_000);
