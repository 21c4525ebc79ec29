export { type Loss, Trainer, type TrainerOptions, type Update } from './trainer.js';
export type { Episode, ReconstructorPlan } from './warm-up.js';
