/** The limits on what the application stores. Each is checked at the call. */
import { z } from 'zod';
import { HawserError } from '../../core/errors.ts';
import { nonBlank, parseOptions } from '../../core/options.ts';

const MIB = 1024 * 1024;

const MAX_NAME_LENGTH = 1000;
/** The `data` of a timer, question or event, and one shared value. */
export const MAX_DATA_BYTES = MIB;
/** All the data, shared values, statements and messages for other conversations that one turn commits. */
export const MAX_COMMIT_BYTES = 64 * MIB;
/** In one turn. */
export const MAX_STEPS = 10_000;
/** In one conversation, and as many questions. */
export const MAX_TIMERS = 2000;

export const nameSchema: z.ZodType<string> = nonBlank.max(MAX_NAME_LENGTH);

export function checkName(where: string, name: unknown): string {
  return parseOptions(`${where}: the name`, nameSchema, name);
}

export function overLimit(problem: string, remedy: string): HawserError {
  return new HawserError('over_limit', problem, remedy);
}
