import { configureGlobal } from 'fast-check';

configureGlobal({ seed: 1, numRuns: 200 });
