import { configureGlobal } from 'fast-check';

// PCLB_FUZZ=N makes every property test N times as long, with another seed.
const effort = Number(process.env.PCLB_FUZZ ?? 1);
configureGlobal({ seed: effort, numRuns: 200 * effort });
