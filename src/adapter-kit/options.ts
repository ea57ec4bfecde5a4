/** Config options that several adapters share. */
import { z } from 'zod';
import { networkShape, type NetworkOptions } from '../core/network.ts';

/** A duration in milliseconds, which may be zero. */
export function msOption(fallback: number, description: string): z.ZodDefault<z.ZodNumber> {
  return z.number().nonnegative().default(fallback).describe(`${description}, in milliseconds.`);
}

/** An adapter's option for HTTP headers of the user's own. */
export const headersOption = z.record(
  z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/),
  z
    .string()
    .trim()
    .regex(/^[\t -~]*$/, 'must be one line of ASCII'),
  {
    error: ({ code }) =>
      code === 'invalid_key'
        ? 'is not the name of a header. Leave out spaces and the colon.'
        : 'must be names with their values, such as { Authorization: ... }',
  },
);

/** An API's address, without a trailing slash. */
export function baseUrlOption(fallback: string): z.ZodPrefault<z.ZodType<string, string>> {
  return z
    .url({ protocol: /^https?$/, error: `must be an address, such as ${fallback}` })
    .regex(/^\w+:\/\/[^/@?#]+(\/[^?#]*)?$/, 'must have no user, password or query')
    .transform((url) => url.replace(/\/+$/, ''))
    .prefault(fallback)
    .describe("The address of the platform's API.");
}

/** How a chat adapter reaches its platform. */
export interface ApiConfig extends NetworkOptions {
  /** The address of the platform's API. Default: the platform's own. */
  baseUrl?: string | undefined;
  /** Makes each HTTP request, in place of `proxy` and `tls`. Default: the global `fetch`. */
  fetch?: typeof fetch | undefined;
}

/** What a chat adapter receives and fetches. */
export interface ChatConfig extends ApiConfig {
  /** Lets other bots' messages start turns. Default false. */
  hearBots?: boolean | undefined;
  /** Lets an edited message start another turn. Default true. */
  hearEdits?: boolean | undefined;
  /** The largest attachment that is fetched, in bytes. Default 25 MiB. */
  maxDownloadBytes?: number | undefined;
}

export const chatShape = {
  hearBots: z.boolean().default(false).describe("Lets other bots' messages start turns."),
  hearEdits: z.boolean().default(true).describe('Lets an edited message start another turn.'),
  maxDownloadBytes: z
    .int()
    .positive()
    .default(25 * 1024 * 1024)
    .describe('The largest attachment that is fetched.'),
  ...networkShape,
};
