/** The checks of a transport's options that need Node. */
import { validateHeaderName, validateHeaderValue } from 'node:http';
import type { z } from 'zod';
import { FETCH_CONFLICT, hasNoFetchConflict, networkShape } from '../../core/network.ts';
import type { NetworkOptions } from '../../core/network.ts';
import type { Rule } from '../../core/rules.ts';
import type { HeaderCheck } from '../address.ts';

function toRule<T>(schema: z.ZodType<T>): Rule<T> {
  return (value, refuse) => {
    const { data, error } = schema.safeParse(value);
    for (const { message, path } of error?.issues ?? []) refuse(message, path.join('.'));
    return data as T;
  };
}

export const networkRules = { proxy: toRule(networkShape.proxy), tls: toRule(networkShape.tls) };

export function withoutFetchConflict<T extends NetworkOptions>(rules: Rule<T>): Rule<T> {
  return (value, refuse) => {
    const settings = rules(value, refuse);
    if (!hasNoFetchConflict(settings)) refuse(FETCH_CONFLICT);
    return settings;
  };
}

export const checkHeader: HeaderCheck = (name, value) => {
  validateHeaderName(name);
  validateHeaderValue(name, value);
  return undefined;
};
