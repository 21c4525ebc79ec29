import { SELECTABLE } from '../controllers/index.js';

/** What an experiment can control the bench with: the ways to a policy, and every other controller of the registry. */
export const METHODS = [...SELECTABLE.filter((name) => name !== 'policy'), 'po4ao', 'pclb-linear', 'pclb', 'ideal'];

export const isLearning = (method: string): boolean => ['po4ao', 'pclb-linear', 'pclb'].includes(method);
