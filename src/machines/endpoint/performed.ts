/** The endpoint chart's actions that a `ConnectionManager` performs, each in the method of that name. */
export const PERFORMED = [
  'dial',
  'noteOpen',
  'hangUp',
  'retire',
  'hangUpRetired',
  'dropOverdue',
  'dropSilent',
  'dropStale',
  'dropUnanswered',
  'poll',
  'planRetry',
  'recheck',
  'giveUp',
  'forgetCursor',
  'resetPulse',
  'takePulse',
  'beat',
  'checkData',
  'discardUnread',
] as const;

/** Stands for an action that does I/O, until the chart is bound. */
export const unbound = (): void => {};

export const unboundActions = Object.fromEntries(
  PERFORMED.map((name) => [name, unbound]),
) as Record<(typeof PERFORMED)[number], typeof unbound>;
