#!/usr/bin/env node
import { enableCompileCache } from 'node:module';

// Nearly all of this command's time is its start.
if (process.argv[2] === 'ctl') enableCompileCache();
await import('../dist/bundle/main.js');
