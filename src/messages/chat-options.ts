/** Options that the adapters of chat platforms share. */
import { z } from 'zod';

/** An API's address, without a closing slash. */
export function baseUrlOption(usual: string): z.ZodType<string, string | undefined> {
  return z
    .url({ protocol: /^https?$/, error: `must be an address, such as ${usual}` })
    .regex(/^\w+:\/\/[^/@?#]+(\/[^?#]*)?$/, 'must have no user, password or query')
    .transform((url) => url.replace(/\/+$/, ''))
    .prefault(usual)
    .describe("The address of the platform's API.");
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
