import { readFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { extname } from 'node:path';
import { z } from 'zod';
import { HawserError } from '../../core/errors.ts';
import { PACKAGE_FOLDER } from '../../core/package-files.ts';
import { REDACT } from '../../core/secrets.ts';
import type { ObservedRuntime } from '../observed.ts';
import { withFirstsOfBursts } from '../operator/bursts.ts';
import type { Letter } from '../operator/dead-letters.ts';
import { createOperator } from '../operator/index.ts';
import { watchFocus } from './focus.ts';
import { Pictures } from './pictures.ts';
import { RateLog } from './rates.ts';
import { createSummaryReader, pagingSchema, StorePoller } from './store-summary.ts';
import { streamFrames } from './stream.ts';
import { recordTransitions } from './transitions.ts';
import { actorsAt, machineOf } from './tree.ts';

/** The browser's files are not compiled, so they are served from `src`. */
const PAGE_FOLDER = 'src/inspector/page/';
/** A worker runs only JavaScript, so this names the built file even when run from the sources. */
const PICTURE_WORKER = 'dist/inspector/live/picture-worker.js';
const FILES = [
  'base.css',
  'page.css',
  'page.js',
  'dom.js',
  'tree.js',
  'chart.js',
  'plots.js',
  'lists.js',
  'letters.js',
  'timers.js',
  'rows.js',
  'zoom.js',
];
const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.css': 'text/css',
  '.js': 'text/javascript',
};

const GONE = 'That message is no longer set aside.';

const letterSchema = z.object({
  endpoint: z.string(),
  direction: z.enum(['in', 'out']),
  id: z.string(),
  /** With it, an action applies only to the failure that was shown, and not to a later one. */
  failedAt: z.coerce.number().optional(),
});

type Route = (response: ServerResponse, query: URLSearchParams) => unknown;

export interface Routes {
  find(method: IncomingMessage['method'], name: string): Route | undefined;
  stop: () => Promise<void>;
}

export function answer(
  response: ServerResponse,
  status: number,
  body: string,
  type = 'text/plain',
): void {
  response.writeHead(status, { 'content-type': `${type}; charset=utf-8` }).end(body);
}

/** A file of the installed package, by its path from the package's folder. */
function installedFile(path: string): URL {
  if (PACKAGE_FOLDER) return new URL(path, PACKAGE_FOLDER);
  throw new HawserError(
    'inspector_bundled',
    "The live page needs Hawser's files, which a bundle does not have.",
    'Leave "hawser" out of the bundle, as with --external:hawser, and install it beside the bundle.',
  );
}

function file(name: string): Route {
  const url = installedFile(PAGE_FOLDER + name);
  return async (response) =>
    answer(response, 200, await readFile(url, 'utf8'), TYPES[extname(name)]);
}

/** `statelyUrl` is given only if the bridge is wanted. */
export function createRoutes(runtime: ObservedRuntime, statelyUrl: string | undefined): Routes {
  // First, so that in a bundle it throws before anything is started.
  const pictures = new Pictures(installedFile(PICTURE_WORKER));
  const operator = createOperator(runtime.store);
  const readSummary = createSummaryReader(operator, runtime[REDACT]);
  const pollers = new Set<StorePoller>();
  const transitions = recordTransitions(runtime.actor);
  const rates = new RateLog(runtime);
  const isShared = runtime.store.sharing !== undefined;

  const stream: Route = (response, query) => {
    const { data: paging } = pagingSchema.safeParse(Object.fromEntries(query));
    if (!paging) return answer(response, 400, 'Give skipBlocked and skipLetters as whole numbers.');
    const poller = new StorePoller(() => readSummary(paging));
    pollers.add(poller);
    const focus = watchFocus(runtime.actor, query.getAll('at'));
    response.on('close', () => {
      focus.stop();
      void poller.idle().then(() => pollers.delete(poller));
    });
    streamFrames(response, () => {
      const { state, healthy, endpoints } = runtime.status();
      return {
        // It changes every second, so a page that gets no frame knows that the bot is frozen.
        beat: Math.floor(performance.now() / 1000),
        runtime: { state, healthy, isShared, hasStately: statelyUrl !== undefined },
        endpoints: endpoints.map(({ id, state, healthy, error, storeError, nextRetryAt }) => {
          return { id, state, healthy, error: (storeError ?? error)?.message, nextRetryAt };
        }),
        focus: focus.take(),
        transitions: transitions.recent(),
        rates: rates.samples,
        totals: rates.totals,
        trouble: poller.latest(),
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

  /** Makes a route that finds the letter which the query names, and passes it to `use`. */
  function withLetter(use: (response: ServerResponse, letter: Letter) => unknown): Route {
    return async (response, query) => {
      const { data: ref } = letterSchema.safeParse(Object.fromEntries(query));
      if (!ref) return answer(response, 400, 'Give endpoint, direction (in or out) and id.');
      const letter = await operator.letter(ref);
      if (!letter) return answer(response, 409, GONE);
      if ((ref.failedAt ?? letter.failedAt) === letter.failedAt) return use(response, letter);
      answer(response, 409, 'That message has been retried, and has failed again.');
    };
  }

  const show = withLetter((response, letter) =>
    answer(response, 200, JSON.stringify(letter), 'application/json'),
  );

  function letterAction(action: 'retry' | 'discard'): Route {
    return withLetter(async (response, letter) => {
      const chosen = action === 'retry' ? await withFirstsOfBursts(operator, [letter]) : [letter];
      const isDone = (await Promise.all(chosen.map((each) => operator[action](each)))).includes(
        true,
      );
      for (const poller of pollers) poller.expire();
      answer(response, isDone ? 200 : 409, isDone ? 'Done.' : GONE);
    });
  }

  const routes = new Map<string, Route>([
    ['GET ', file('index.html')],
    ...FILES.map((name): [string, Route] => [`GET ${name}`, file(name)]),
    ['GET stream', stream],
    ['GET chart.svg', picture],
    ['GET letter', show],
    ['POST retry', letterAction('retry')],
    ['POST discard', letterAction('discard')],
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
      await Promise.all([pictures.stop(), ...Array.from(pollers, (poller) => poller.idle())]);
    },
  };
}
