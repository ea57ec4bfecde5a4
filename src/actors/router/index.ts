/** Builds a runtime's handlers from a list of routes. It keeps nothing between turns. */
import type { AnyJson } from '../turns/events.ts';
import type { Turn } from '../turns/types.ts';
import { runMiddleware } from './middleware.ts';
import { commandRoute, controlRoute, eventRoute, misuse, textRoute } from './routes.ts';
import type { Input, Route } from './routes.ts';
import type { JsonState, Middleware, Router } from './types.ts';

type Layer = { route: Route } | { control: Route } | { middleware: Middleware } | { nested: Table };

interface Table {
  readonly layers: Layer[];
  isInUse: boolean;
}

const tables = new WeakMap<object, Table>();

const unrouted = new WeakSet<Input>();

/** Whether a router found no route for this. The test runtime asks, so that no failure passes unseen. */
export function wasUnrouted(input: Input): boolean {
  return unrouted.has(input);
}

/** A table and those nested in it, at any depth. */
function tablesIn(table: Table): Table[] {
  return [
    table,
    ...table.layers.flatMap((each) => ('nested' in each ? tablesIn(each.nested) : [])),
  ];
}

function controlsIn({ layers }: Table): Route[] {
  return layers.flatMap((each) => {
    if ('nested' in each) return controlsIn(each.nested);
    return 'control' in each ? [each.control] : [];
  });
}

/** The call of the first route that matches, inside the middleware that stands before it. */
function findCall(layers: Layer[], input: Input, turn: Turn): ReturnType<Route> {
  for (const [index, layer] of layers.entries()) {
    if ('control' in layer) continue;
    if ('middleware' in layer) {
      const rest = findCall(layers.slice(index + 1), input, turn);
      return rest && (() => runMiddleware((next) => layer.middleware(input, turn, next), rest));
    }
    const call =
      'route' in layer ? layer.route(input, turn) : findCall(layer.nested.layers, input, turn);
    if (call) return call;
  }
  return undefined;
}

/** The outermost router's middleware runs before later routes are tested, and so even if none matches. */
function run(layers: Layer[], input: Input, turn: Turn): unknown {
  for (const [index, layer] of layers.entries()) {
    if ('middleware' in layer) {
      const rest = (): unknown => run(layers.slice(index + 1), input, turn);
      return runMiddleware((next) => layer.middleware(input, turn, next), rest);
    }
    const call = findCall([layer], input, turn);
    if (call) return call();
  }
  unrouted.add(input);
  return undefined;
}

function toHandlers(table: Table): Router['handlers'] {
  const all = tablesIn(table);
  if (all.slice(1).some(({ layers }) => 'middleware' in (layers.at(-1) ?? {})))
    throw misuse('use', 'a nested router ends with middleware, which would never run. Move it up.');
  for (const each of all) each.isInUse = true;
  const handle = (input: Input, turn: Turn): unknown => run(table.layers, input, turn);
  const handlers = { onMessage: handle, onEvent: handle, presses: 'turn' } as const;
  const controls = controlsIn(table);
  if (controls.length === 0) return handlers;
  return {
    ...handlers,
    isControl: (message) => controls.some((route) => route(message)),
    onControl(message, control) {
      for (const route of controls) {
        const call = route(message, control);
        if (call) return call();
      }
      return undefined;
    },
  };
}

function toUsed(table: Table, [used, ...extra]: unknown[]): Layer {
  const nested = tables.get(used as object);
  if (extra.length > 0 || (!nested && typeof used !== 'function'))
    throw misuse('use', 'give one function (input, turn, next), or one router from createRouter.');
  if (!nested) return { middleware: used as Middleware };
  if (tablesIn(nested).includes(table))
    throw misuse('use', 'a router cannot contain itself. Nest in one direction only.');
  return { nested };
}

/**
 * Routes commands, presses, messages and events to handlers. `State` types `turn.state`, and must be JSON.
 *
 * @example
 * const bot = createRouter().command('start', (message, turn) => turn.reply('Hello'));
 * createRuntime({ store, adapters, ...bot.handlers });
 */
export function createRouter<State extends JsonState<State> = AnyJson>(): Router<State> {
  const table: Table = { layers: [], isInUse: false };

  function add(method: string, layer: Layer): Router<State> {
    if (table.isInUse)
      throw misuse(method, 'the router is in use. Add every route before reading "handlers".');
    table.layers.push(layer);
    return router;
  }

  const router: Router<State> = {
    command: (...args: unknown[]) => add('command', { route: commandRoute(args) }),
    press: (...args: unknown[]) => add('press', { route: textRoute('press', args) }),
    message: (...args: unknown[]) => add('message', { route: textRoute('message', args) }),
    on: (...args: unknown[]) => add('on', { route: eventRoute(args) }),
    use: (...args: unknown[]) => add('use', toUsed(table, args)),
    control: (...args: unknown[]) => add('control', { control: controlRoute(args) }),
    get handlers() {
      return toHandlers(table);
    },
  };
  tables.set(router, table);
  return router;
}
