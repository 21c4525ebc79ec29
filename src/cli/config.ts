import { stringify } from 'smol-toml';
import { loadConfig } from '../config/index.js';
import { type CommonOptions, printResult } from './output.js';

export function printConfig(options: CommonOptions): void {
  const config = loadConfig(options);
  printResult(options, config, stringify(config).trimEnd());
}
