/** The options of `hawser run` for the live page and health routes. Each server is loaded only if used. */
import { InvalidArgumentError, type Command } from 'commander';
import { OptionsError } from '../core/options.ts';
import type { Runtime } from '../index.ts';
import { createLogger } from './log.ts';

export interface ObserveOptions {
  inspect?: boolean;
  inspectPort?: number;
  stately?: boolean;
  health?: { host?: string; port: number };
}

const TOKEN_VARIABLE = 'HAWSER_INSPECT_TOKEN';

function toPort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a number from 0 to 65535.');
}

function toAddress(text: string): ObserveOptions['health'] {
  const colon = text.lastIndexOf(':');
  const host = text.slice(0, Math.max(colon, 0)).replace(/^\[(.*)\]$/, '$1');
  return { host: host || undefined, port: toPort(text.slice(colon + 1)) };
}

export function addObserveOptions(command: Command): void {
  command
    .option('--inspect', 'serve the live page on loopback, and print its address')
    .option(
      '--inspect-port <port>',
      `the same, on this port; with ${TOKEN_VARIABLE} set, an open page survives a restart`,
      toPort,
    )
    .option('--stately', "the same, with a view in Stately's hosted inspector")
    .option('--health <[host:]port>', 'serve /livez, /readyz and /metrics', toAddress);
}

/** The servers last until the process exits, so that they can show a stop too. */
export async function observe(runtime: Runtime, options: ObserveOptions): Promise<void> {
  const { inspect, inspectPort: port, stately, health } = options;
  // An address was asked for, so it is printed whatever the log level.
  const logger = createLogger('info');
  if (health) {
    const { serveHealth } = await import('../inspector/health/index.ts');
    const { collectDefaultMetrics } = await import('prom-client');
    const { url, registry } = await serveHealth(runtime, health);
    collectDefaultMetrics({ register: registry });
    logger.info('Serving health and metrics.', { url });
  }
  if (inspect || stately || port !== undefined) {
    const { serveInspector } = await import('../inspector/index.ts');
    const { TOKEN, TOKEN_RULE } = await import('../inspector/live/access.ts');
    const token = process.env[TOKEN_VARIABLE] || undefined;
    if (token !== undefined && !TOKEN.test(token)) {
      throw new OptionsError(`${TOKEN_VARIABLE} ${TOKEN_RULE}.`);
    }
    const { url } = await serveInspector(runtime, { port, stately, token });
    // A token from the environment stays valid after a restart, so it is kept out of the log.
    const shown = token ? url.replace(token, () => `$${TOKEN_VARIABLE}`) : url;
    logger.info('Serving the live page.', { url: shown });
  }
}
