import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { extname } from 'node:path';
import { z } from 'zod';
import { REDACT } from '../../core/secrets.ts';
import type { ObservedRuntime } from '../observed.ts';
import { createOperator } from '../operator/index.ts';
import { watchFocus } from './focus.ts';
import { createPictures } from './pictures.ts';
import { recordRates } from './rates.ts';
import { streamFrames } from './stream.ts';
import { recordTransitions } from './transitions.ts';
import { actorsAt, machineOf } from './tree.ts';
import { watchTrouble } from './trouble.ts';

/** The browser's files are not compiled, so the built code names them in the sources. */
const PAGE_FOLDER = new URL('../../../src/inspector/page/', import.meta.url);
const FILES = ['page.css', 'page.js', 'dom.js', 'tree.js', 'chart.js', 'plots.js', 'lists.js'];
const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.css': 'text/css',
  '.js': 'text/javascript',
};

const letterSchema = z.object({
  endpoint: z.string(),
  direction: z.enum(['in', 'out']),
  id: z.string(),
});

type Route = (response: ServerResponse, query: URLSearchParams) => unknown;

export interface Routes {
  find(method: IncomingMessage['method'], name: string): Route | undefined;
  stop(): Promise<void>;
}

export function answer(
  response: ServerResponse,
  status: number,
  body: string,
  type = 'text/plain',
): void {
  response.writeHead(status, { 'content-type': `${type}; charset=utf-8` }).end(body);
}

function file(name: string): Route {
  return async (response) =>
    answer(response, 200, await readFile(new URL(name, PAGE_FOLDER), 'utf8'), TYPES[extname(name)]);
}

/** `statelyUrl` is given only if the bridge is wanted. */
export function createRoutes(runtime: ObservedRuntime, statelyUrl: string | undefined): Routes {
  const operator = createOperator(runtime.store);
  const trouble = watchTrouble(operator, runtime[REDACT]);
  const transitions = recordTransitions(runtime.actor);
  const rates = recordRates(runtime);
  const pictures = createPictures();

  const stream: Route = (response, query) => {
    const focus = watchFocus(runtime.actor, query.getAll('at'));
    response.on('close', () => focus.stop());
    streamFrames(response, () => {
      const { state, healthy, endpoints } = runtime.status();
      return {
        runtime: { state, healthy, hasStately: statelyUrl !== undefined },
        endpoints: endpoints.map(({ id, state, healthy, error, storeError, nextRetryAt }) => {
          return { id, state, healthy, error: (storeError ?? error)?.message, nextRetryAt };
        }),
        focus: focus.take(),
        transitions: transitions.recent(),
        rates: rates.samples,
        trouble: trouble.latest(),
      };
    });
  };

  const picture: Route = async (response, query) => {
    const [actor] = actorsAt(runtime.actor, query.getAll('at'));
    if (!actor) return answer(response, 404, 'No such actor is running.');
    answer(response, 200, await pictures.draw(machineOf(actor)!), 'image/svg+xml');
  };

  const statelyStream: Route = async (response) => {
    const { bridgeToStately } = await import('./stately.ts');
    if (response.destroyed) return;
    const bridge = bridgeToStately(runtime.actor);
    response.on('close', () => bridge.stop());
    streamFrames(response, () => ({ address: statelyUrl, inspection: bridge.take() }));
  };

  function mend(action: 'retry' | 'discard'): Route {
    return async (response, query) => {
      const { data: letter } = letterSchema.safeParse(Object.fromEntries(query));
      if (!letter) return answer(response, 400, 'Give endpoint, direction (in or out) and id.');
      const isDone = await operator[action](letter);
      trouble.expire();
      if (isDone) answer(response, 200, 'Done.');
      else answer(response, 409, 'That message is no longer set aside.');
    };
  }

  const routes = new Map<string, Route>([
    ['GET ', file('index.html')],
    ...FILES.map((name): [string, Route] => [`GET ${name}`, file(name)]),
    ['GET stream', stream],
    ['GET chart.svg', picture],
    ['POST retry', mend('retry')],
    ['POST discard', mend('discard')],
  ]);
  if (statelyUrl !== undefined) {
    routes.set('GET stately', file('stately.html'));
    routes.set('GET stately.js', file('stately.js'));
    routes.set('GET stately-stream', statelyStream);
  }

  return {
    find: (method, name) => routes.get(`${method} ${name}`),
    async stop() {
      transitions.stop();
      rates.stop();
      await Promise.all([pictures.stop(), trouble.idle()]);
    },
  };
}
