/** Checks the arguments of each kind of route, and makes the function that matches it. */
import { OptionsError, suggest } from '../../core/options.ts';
import { refusePromise } from '../../core/thenable.ts';
import type { TurnEvent, TurnMessage } from '../turns/events.ts';

export type Input = TurnMessage | TurnEvent;

/** Returns the call of its handler, if it matches. `context` is a turn or a control. */
export type Route = (input: Input, context?: unknown) => (() => unknown) | undefined;

type Test = (input: Input, context: unknown) => boolean | RegExpExecArray | null;

/** The kinds that `on` takes, and whether each has a name. */
const HAS_NAME: Record<TurnEvent['kind'] | 'edit', boolean> = {
  edit: false,
  reaction: false,
  join: false,
  leave: false,
  delete: false,
  failure: false,
  platform: true,
  timer: true,
  app: true,
  answer: true,
  undelivered: true,
};

const COMMAND_NAME = /^\/?[^\s/@]+$/;

export function misuse(method: string, problem: string): OptionsError {
  return new OptionsError(`router.${method}: ${problem}`);
}

function toRoute(method: string, test: Test, [handler, ...extra]: unknown[]): Route {
  if (typeof handler !== 'function' || extra.length > 0)
    throw misuse(method, 'give one handler, a function, as the last argument.');
  return (input, context) => {
    const match = test(input, context);
    if (!match) return undefined;
    return () => (match === true ? handler(input, context) : handler(input, context, match));
  };
}

function commandTest(method: string, given: unknown): Test {
  const names = [given].flat();
  const isName = (name: unknown): name is string =>
    typeof name === 'string' && COMMAND_NAME.test(name);
  if (names.length === 0 || !names.every(isName))
    throw misuse(method, 'a command is one word, such as "/start". Its arguments are in "args".');
  const known = new Set(names.map((name) => name.replace('/', '').toLowerCase()));
  return (input) => input.kind === 'message' && known.has(input.command?.name.toLowerCase() ?? '');
}

function toMatcher(given: unknown): ((text: string) => ReturnType<Test>) | undefined {
  if (typeof given === 'string' && given !== '') return (text) => text === given;
  // A global or sticky pattern remembers where it stopped, so each text gets a copy.
  return given instanceof RegExp ? (text) => new RegExp(given).exec(text) : undefined;
}

/** Tests messages of these kinds by their exact text, a pattern or a function. */
function textTest(method: string, kinds: Input['kind'][], given: unknown): Test {
  const isTaken = (input: Input): input is TurnMessage => kinds.includes(input.kind);
  const match = toMatcher(given);
  if (match) return (input) => isTaken(input) && match(input.text);
  if (typeof given === 'function' && method !== 'press') {
    const hook = `The test of router.${method}`;
    return (input, turn) => isTaken(input) && Boolean(refusePromise(hook, given(input, turn)));
  }
  const others = method === 'press' ? ' or a RegExp' : ', a RegExp or a function';
  throw misuse(method, `the first argument must be a string that is not empty${others}.`);
}

export function commandRoute([names, ...rest]: unknown[]): Route {
  return toRoute('command', commandTest('command', names), rest);
}

export function textRoute(kind: 'message' | 'press', args: unknown[]): Route {
  if (args.length < 2) return toRoute(kind, (input) => input.kind === kind, args);
  return toRoute(kind, textTest(kind, [kind], args[0]), args.slice(1));
}

export function eventRoute([kind, ...rest]: unknown[]): Route {
  if (kind === 'message' || kind === 'press' || kind === 'command')
    throw misuse('on', `"${kind}" has a method of its own. Use router.${kind}.`);
  if (typeof kind !== 'string' || !Object.hasOwn(HAS_NAME, kind)) {
    const advice = suggest(String(kind), Object.keys(HAS_NAME));
    throw misuse('on', `"${String(kind)}" is not a kind of event. ${advice}`);
  }
  if (rest.length < 2) return toRoute('on', (input) => input.kind === kind, rest);
  const [name, ...last] = rest;
  if (!HAS_NAME[kind as keyof typeof HAS_NAME])
    throw misuse('on', `"${kind}" events have no name. Give only the kind and a handler.`);
  const match = toMatcher(name);
  if (!match) {
    const problem = 'the name must be a string that is not empty, or a RegExp.';
    throw misuse('on', `${problem} Leave it out to take all.`);
  }
  const test: Test = (input) =>
    input.kind === kind && 'name' in input && input.name !== undefined && match(input.name);
  return toRoute('on', test, last);
}

export function controlRoute([given, ...rest]: unknown[]): Route {
  if (typeof given !== 'string') {
    const test = textTest('control', ['message', 'press'], given);
    // It is first asked at admission, where there is no control to give it.
    return toRoute('control', (input) => test(input, undefined), rest);
  }
  const tests = [textTest('control', ['press'], given)];
  if (given.startsWith('/') || COMMAND_NAME.test(given)) tests.push(commandTest('control', given));
  return toRoute('control', (input) => tests.some((test) => test(input, undefined)), rest);
}
