// Copies onnxruntime-node into the package. As a dependency it would download its CUDA provider when installed,
// and fail wherever only an npm registry can be reached.
import { cpSync, rmSync, writeFileSync } from 'node:fs';

const [FROM, TO] = ['node_modules/onnxruntime-node', 'vendor/onnxruntime'];
// Linux for a tarball, and this machine's own for a checkout or an install from git.
const PLATFORMS = new Set(['linux/x64', 'linux/arm64', `${process.platform}/${process.arch}`]);

// Files of an earlier build must not be packed.
for (const folder of ['dist', 'vendor']) rmSync(folder, { recursive: true, force: true });
for (const part of ['dist', ...[...PLATFORMS].map((platform) => `bin/napi-v6/${platform}`)])
  cpSync(`${FROM}/${part}`, `${TO}/${part}`, { recursive: true });
cpSync('scripts/onnxruntime-licence.txt', `${TO}/LICENSE`);
writeFileSync(`${TO}/package.json`, '{ "type": "commonjs" }\n');
