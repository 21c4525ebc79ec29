/** What an experiment can control the bench with. `ideal` is an integrator that reads the true residual. */
export const METHODS = ['integrator', 'po4ao', 'pclb-linear', 'pclb', 'ideal'] as const;
export type Method = (typeof METHODS)[number];
