// The package in an empty project, installed with nothing but an npm registry and no flags.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, it, onTestFinished } from 'vitest';
import { temporaryFolder, TINY } from '../support/pclb.js';

const INSTALL_MS = 900_000;
// `npm run` passes on this checkout's own settings, which a user does not have.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([key]) => !/^(npm_config_(onnx|allow|local_prefix)|npm_package|ONNXRUNTIME)/i.test(key),
  ),
);
const run = (cwd: string, program: string, ...words: string[]): string =>
  execFileSync(program, words, { cwd, env, encoding: 'utf8' });

function folder(): string {
  const { path, remove } = temporaryFolder();
  onTestFinished(remove);
  return path;
}

function asTarball(): string {
  const place = folder();
  return join(place, run('.', 'npm', 'pack', '--silent', '--pack-destination', place).trim().split('\n').at(-1)!);
}

function asRepository(): string {
  const place = mkdtempSync(join(tmpdir(), 'pclb-git-'));
  onTestFinished(() => rmSync(place, { recursive: true }));
  cpSync('.', place, { recursive: true, filter: (path) => !/^(node_modules|\.git|dist|vendor|pclb-\w+)$/.test(path) });
  const git = (...words: string[]): string =>
    run(place, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.org', ...words);
  for (const words of [
    ['init', '--quiet'],
    ['add', '.'],
    ['commit', '--quiet', '--message', 'Install'],
  ])
    git(...words);
  return `git+${pathToFileURL(place).href}`;
}

const SCRIPT = `
import { type BackendModule, Client, type DeformableMirror } from 'pclb-rtc';

export type Mine = [BackendModule, DeformableMirror];
const client = await Client.connect(process.argv[2]);
const loop: 'open' | 'closed' | 'tripped' = (await client.call('status')).loop;
console.log(loop);
client.close();
`;

it.each([
  ['a tarball', asTarball],
  ['a git URL', asRepository],
])(
  'runs and serves, with its console and its client, when installed from %s',
  { timeout: INSTALL_MS },
  async (_, source) => {
    const project = folder();
    writeFileSync(join(project, 'package.json'), '{ "type": "module" }');
    run(project, 'npm', 'install', source());
    const pclb = join(project, 'node_modules/.bin/pclb');
    expect(run(project, pclb, '--version').trim()).toBe(JSON.parse(readFileSync('package.json', 'utf8')).version);
    expect(JSON.parse(run(project, pclb, 'run', '--config', TINY, '--episodes', '2', '--json')).strehl).toBeGreaterThan(
      0.7,
    );

    const server = spawn(pclb, ['serve', '--config', TINY, '--set', 'bench.clock=lockstep', '--port', '0', '--json'], {
      cwd: project,
      env,
    });
    onTestFinished(() => void server.kill());
    const { url } = JSON.parse(String(await once(server.stdout, 'data')));
    await expect
      .poll(async () => (await (await fetch(`${url}/api/status`)).json()).loop, { timeout: 60_000 })
      .toBe('closed');
    expect(await (await fetch(url)).text()).toContain('main.js');
    expect((await fetch(`${url}/main.js`)).status).toBe(200);

    writeFileSync(join(project, 'night.ts'), SCRIPT);
    run(
      project,
      resolve('node_modules/.bin/tsc'),
      '--strict',
      '--skipLibCheck',
      '--module',
      'nodenext',
      '--types',
      'node',
      'night.ts',
    );
    expect(run(project, 'node', 'night.js', url).trim()).toBe('closed');
    server.kill('SIGINT');
    expect(await once(server, 'exit')).toEqual([0, null]);
  },
);
