// Bundles the command and the entry points of its threads. Each would otherwise find, read and link hundreds of modules.
import { readFileSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

// Flat, and as deep as a folder of `src`, so that the code finds the package's root by the same path.
const FOLDER = 'dist/bundle';

/** Only from a namespace import can esbuild drop what is not used, which is most of zod. */
const zodAsNamespace = {
  name: 'zod as a namespace',
  setup: ({ onLoad }) =>
    onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace("import { z } from 'zod'", "import * as z from 'zod'"),
      loader: 'ts',
    })),
};

rmSync(FOLDER, { recursive: true, force: true });
await build({
  entryPoints: ['src/cli/main.ts', 'src/cli/engine-probe.ts', 'src/system/entries/*.ts'],
  outdir: FOLDER,
  entryNames: '[name]',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  mainFields: ['module', 'main'],
  // Names stay, for stack traces and profiles.
  minifyWhitespace: true,
  lineLimit: 160,
  alias: { '@tensorflow/tfjs': './scripts/tfjs-parts.js' },
  plugins: [zodAsNamespace],
  external: [
    // These have native code, or find their own files by path.
    '#onnxruntime',
    'koffi',
    'pino',
    // These face the network in a server, so an installation must be able to update them.
    'fastify',
    '@fastify/*',
    // TensorFlow.js names it, and never comes to call it.
    'node-fetch',
    // Only `pclb report` loads these, and they are large.
    '@observablehq/plot',
    'linkedom',
  ],
  // For the CommonJS among the bundled packages.
  banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
  logLevel: 'warning',
});
