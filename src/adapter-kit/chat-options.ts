/** Options that the adapters of chat platforms share. */
import { z } from 'zod';
import type { NetworkOptions } from '../core/network.ts';

/** An API's address, without a closing slash. */
export function baseUrlOption(usual: string): z.ZodPrefault<z.ZodType<string, string>> {
  return z
    .url({ protocol: /^https?$/, error: `must be an address, such as ${usual}` })
    .regex(/^\w+:\/\/[^/@?#]+(\/[^?#]*)?$/, 'must have no user, password or query')
    .transform((url) => url.replace(/\/+$/, ''))
    .prefault(usual)
    .describe("The address of the platform's API.");
}

/** How a chat adapter reaches its platform. */
export interface ApiConfig extends NetworkOptions {
  /** The address of the platform's API. Default: the platform's own. */
  baseUrl?: string | undefined;
  /** Makes each HTTP request, in place of `proxy` and `tls`. Default: the global `fetch`. */
  fetch?: typeof fetch | undefined;
}

/** What a chat adapter hears and fetches. */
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
};
