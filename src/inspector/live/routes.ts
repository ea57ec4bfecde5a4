/** The live page of a runtime. */
import type { ServerResponse } from 'node:http';
import type { AnyActorRef } from 'xstate';
import { z } from 'zod';
import { REDACT } from '../../core/secrets.ts';
import type { ObservedRuntime } from '../observed.ts';
import { withFirstsOfBursts } from '../operator/bursts.ts';
import type { Letter } from '../operator/dead-letters.ts';
import { createOperator } from '../operator/index.ts';
import { watchFocus } from './focus.ts';
import { answer, createPictures, pageRoutes, type Route, type Routes } from './page-routes.ts';
import { RateLog } from './rates.ts';
import { createSummaryReader, pagingSchema, StorePoller } from './store-summary.ts';
import { beat, streamFrames } from './stream.ts';
import { recordTransitions } from './transitions.ts';
import { actorsAt, runtimeTree } from './tree.ts';

const GONE = 'That message is no longer set aside.';

const letterSchema = z.object({
  endpoint: z.string(),
  direction: z.enum(['in', 'out']),
  id: z.string(),
  /** With it, an action applies only to the failure that was shown, and not to a later one. */
  failedAt: z.coerce.number().optional(),
});

/** `statelyUrl` is given only if the bridge is wanted. */
export function createRoutes(runtime: ObservedRuntime, statelyUrl: string | undefined): Routes {
  const pictures = createPictures();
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
        beat: beat(),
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

  const actorAt = (path: string[]): AnyActorRef | undefined => actorsAt(runtime.actor, path)[0];
  const root = runtime.actor;

  return {
    table: new Map([
      ...pageRoutes({ page: 'index.html', root, tree: runtimeTree, actorAt, pictures, statelyUrl }),
      ['GET stream', stream],
      ['GET letter', show],
      ['POST retry', letterAction('retry')],
      ['POST discard', letterAction('discard')],
    ]),
    redact: (text) => runtime[REDACT](text),
    async stop() {
      transitions.stop();
      rates.stop();
      await Promise.all([pictures.stop(), ...Array.from(pollers, (poller) => poller.idle())]);
    },
  };
}
