/** When a timer is due, and its stored form. */
import { Cron } from 'croner';
import { z } from 'zod';
import type { TimerChange } from '../../../core/effects.ts';
import { messageOf } from '../../../core/errors.ts';
import type { Logger } from '../../../core/logger.ts';
import { OptionsError, parseOptions, strictOptions } from '../../../core/options.ts';
import { copyData } from '../checked-json.ts';
import { checkName } from '../limits.ts';
import { toOwnRow, type StoredEvents } from '../stored-event.ts';

type Without<Key extends string> = { [Each in Key]?: undefined };

/** When a timer is due. `data` is JSON, which its event carries. */
export type When = { data?: unknown } & (
  | ({
      /** Milliseconds from the call. */
      inMs: number;
    } & Without<'at' | 'cron' | 'timeZone'>)
  | ({
      /** A date, or epoch milliseconds. One in the past is due at once. */
      at: Date | number;
    } & Without<'inMs' | 'cron' | 'timeZone'>)
  | ({
      /** Five fields, such as `30 9 * * 1-5`. It repeats until it is cancelled, and missed times fire once. */
      cron: string;
      /** An IANA zone, such as `Europe/Berlin`. Default UTC. */
      timeZone?: string | undefined;
    } & Without<'inMs' | 'at'>)
);

/** The last moment that a `Date` can show. */
export const MAX_TIME = 8.64e15;

const whenSchema = strictOptions({
  inMs: z
    .number('must be a finite number of milliseconds')
    .max(MAX_TIME / 2)
    .optional(),
  at: z
    .union([z.date(), z.number().max(MAX_TIME)], 'must be a valid Date, or epoch milliseconds')
    .optional(),
  cron: z
    .string()
    .regex(
      /^\s*([^\s:]+\s+){4}[^\s:]+\s*$/,
      'must have five fields: minute, hour, day, month and weekday',
    )
    .optional(),
  timeZone: z.string().min(1).optional(),
  data: z.unknown().optional(),
})
  .refine(
    ({ inMs, at, cron }) => [inMs, at, cron].filter((each) => each !== undefined).length === 1,
    'give exactly one of inMs, at and cron',
  )
  .refine(({ cron, timeZone }) => timeZone === undefined || cron !== undefined, {
    path: ['timeZone'],
    message: 'applies only to cron',
  });

function nextOccurrence(
  where: string,
  { cron, timeZone }: StoredEvents['cron'],
  after: number,
): number {
  let next: Date | null;
  try {
    const options = { timezone: timeZone, mode: '5-part', sloppyRanges: true } as const;
    next = new Cron(cron, options).nextRun(new Date(after));
  } catch (error) {
    const problem = messageOf(error).startsWith('CronDate')
      ? `timeZone: ${JSON.stringify(timeZone)} is not known. Use an IANA name, such as "Europe/Berlin".`
      : `cron: ${messageOf(error).replace('CronPattern: ', '')}`;
    throw new OptionsError(`${where}: ${problem}`);
  }
  if (next) return next.getTime();
  throw new OptionsError(`${where}: cron: ${JSON.stringify(cron)} names a day that never comes.`);
}

/** Sets a repeating timer for its first time after `now`. */
export function toCronChange(where: string, event: StoredEvents['cron'], now: number): TimerChange {
  const { id, payload } = toOwnRow(event);
  const timer = {
    id,
    payload,
    rule: `${event.cron} ${event.timeZone}`,
    dueAt: nextOccurrence(where, event, now),
  };
  return { kind: 'timer', name: event.name, timer };
}

/** Checks the arguments of a `schedule`. */
export function toTimerChange(
  where: string,
  host: { now(): number; nextKey(): string; logger: Logger },
  { conversation, isQuiet }: Pick<StoredEvents['timer'], 'conversation' | 'isQuiet'>,
  name: string,
  when: When,
): TimerChange {
  checkName(where, name);
  const { inMs, at, cron, timeZone = 'UTC', data } = parseOptions(where, whenSchema, when);
  const named = {
    key: host.nextKey(),
    conversation,
    name,
    data: copyData(where, data, host.logger),
  };
  if (cron !== undefined) {
    const fields = cron.trim().split(/\s+/).join(' ');
    return toCronChange(where, { kind: 'cron', ...named, cron: fields, timeZone }, host.now());
  }
  const dueAt = Math.max(0, at === undefined ? host.now() + inMs! : Number(at));
  const { id, payload } = toOwnRow({ kind: 'timer', ...named, dueAt, isQuiet });
  return { kind: 'timer', name, timer: { id, payload, dueAt } };
}
