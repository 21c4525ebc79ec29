// Why a control is unavailable. Each gives its reason, or nothing. The server has the last word.
import { identity, isStale, settings, status } from './link.js';

export type Condition = () => string | false | null | undefined;

export const hasToken: Condition = () =>
  isStale.value
    ? 'The server is not connected.'
    : !identity.value?.hasToken && 'You are only watching; enter the operator token.';
export const otherOperator = (): string | undefined => {
  const operator = status.value?.operator;
  return operator && operator !== identity.value?.client ? operator : undefined;
};
export const inControl: Condition = () => hasToken() || (otherOperator() && `${otherOperator()} is in control.`);
export const idle: Condition = () =>
  inControl() || (status.value?.operation && `Wait for the ${status.value.operation.name}, or cancel it.`);
export const untripped: Condition = () =>
  idle() || (status.value?.loop === 'tripped' && 'The loop has tripped; reset it first.');
export const open: Condition = () => untripped() || (status.value?.loop === 'closed' && 'Open the loop first.');
export const armed: Condition = () => !status.value?.armed && 'Arm the mirror first.';
export const calibrated: Condition = () => !status.value?.calibration && 'Calibrate first.';
export const hasPolicy: Condition = () => !status.value?.policy && 'There is no policy yet; bootstrap or activate one.';

export const isSimulated = (): boolean => settings.value?.hardware.backend === 'simulator';
export const whyNot = (conditions: Condition[]): string | undefined =>
  conditions.map((condition) => condition()).find(Boolean) || undefined;
