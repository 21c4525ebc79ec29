export const mean = (values: number[]): number => values.reduce((sum, value) => sum + value, 0) / values.length;

/** The upper of the two middle values, if there are two. */
export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1];

export const clamp = (value: number, low: number, high: number): number => Math.min(high, Math.max(low, value));
