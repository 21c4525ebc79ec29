// What the report calls each kind of controller, what it says of it, and its colour.
import type { StoredResult } from '../../experiments/index.js';

interface Kind {
  title: string;
  explanation: string;
  colour?: string;
}

// In the order of the tables. The colours are Okabe and Ito's, which colour-blind readers can tell apart.
const KINDS = new Map<string, Kind>(
  Object.entries({
    integrator: {
      title: 'Tuned integrator',
      explanation: 'A leaky integrator, tuned for each case on skies that are not scored.',
      colour: '#e69f00',
    },
    predictor: {
      title: 'Linear predictor',
      explanation: "A linear predictive controller, which learns from the loop's telemetry as it runs.",
      colour: '#882255',
    },
    po4ao: {
      title: 'PO4AO',
      explanation: 'A policy that is first trained on a warm-up on the sky, which an integrator drives.',
      colour: '#cc79a7',
    },
    'pclb-linear': {
      title: 'PCLB, linear reconstructor',
      explanation: "A policy that is first trained with the mirror playing the atmosphere, by the paper's method.",
      colour: '#009e73',
    },
    pclb: {
      title: 'PCLB, learned reconstructor',
      explanation: 'A policy and a reconstructor that are first trained with the mirror playing the atmosphere.',
      colour: '#0072b2',
    },
    policy: {
      title: 'Policy file',
      explanation:
        'A policy that is scored as it is, without learning. One from a run of the same seed has met this sky.',
    },
    ideal: {
      title: 'Ideal integrator',
      explanation: 'A tuned integrator that reads the true residual, which no real sensor can give.',
      colour: '#777777',
    },
    fitting: {
      title: 'Diffraction and fitting alone',
      explanation: 'No controller, but what the mirror would leave with a perfect sensor and no delay.',
      colour: '#000000',
    },
  }),
);

/** A result may be from a controller that this installation lacks. */
export const describeKind = (kind: string): Kind =>
  KINDS.get(kind) ?? { title: kind, explanation: 'A controller of the registry.' };

/** Those that are not listed come first, among the rivals. */
export const rankOf = (kind: string): number => [...KINDS.keys()].indexOf(kind);

/** `--controller pclb` is also the default beside a policy file, and the linear reconstructor makes it the paper's. */
export function kindOf({ controller, scoredPolicy, reconstructor }: StoredResult): string {
  if (scoredPolicy) return 'policy';
  return controller === 'pclb' && reconstructor === 'linear' ? 'pclb-linear' : controller;
}
