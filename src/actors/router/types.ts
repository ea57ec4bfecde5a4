/** What `createRouter` returns, and what its routes are given. */
import type { Command } from '../../core/message.ts';
import type { AnyJson, TurnEvent, TurnMessage } from '../turns/events.ts';
import type { Control, EventHandler, Handlers, Turn, TurnHandler } from '../turns/types.ts';

type Scalar = string | number | boolean | null | undefined;
type NoFunction = object & { readonly [Symbol.hasInstance]?: never };

/** `Value`, with `never` for each part that would not come back from JSON as it was. */
type JsonPart<Value> = unknown extends Value
  ? Value
  : Value extends Scalar
    ? Value
    : Value extends bigint | symbol | Function
      ? never
      : Value extends readonly unknown[]
        ? readonly JsonPart<Value[number]>[]
        : { [Key in keyof Value]: JsonPart<Value[Key]> };

/** What `State` extends if it is JSON. A date, a map, a function or a bigint in it becomes `never`. */
export type JsonState<State> = { [Key in keyof State]: JsonPart<State[Key]> } & (
  Scalar | NoFunction
);

type MessageOf<Kind> = TurnMessage & { readonly kind: Kind };
type CommandMessage = MessageOf<'message'> & { readonly command: Command };
type EventOf<Kind> = Extract<TurnEvent | MessageOf<'edit'>, { kind: Kind }>;
type NamedKind = Extract<TurnEvent, { name: unknown }>['kind'];

type Handler<Input, Context> = (input: Input, context: Context) => unknown;
type MatchHandler<Input, Context> = (
  input: Input,
  context: Context,
  match: RegExpExecArray,
) => unknown;

/**
 * Runs around the routes that follow it. `next` runs them, once however often it is called, and
 * rejects with what they threw. Without that call, they are skipped.
 */
export type Middleware<State = AnyJson> = (
  input: TurnMessage | TurnEvent,
  turn: Turn<State>,
  next: () => Promise<void>,
) => unknown;

/** Each method adds a route and returns the same router. The first route that matches runs. */
export interface Router<State = AnyJson> {
  /** Takes `/name args`, in any letter case. An edited message is not a command. */
  command(name: string | readonly string[], handler: Handler<CommandMessage, Turn<State>>): this;

  /** Takes every button press. Its `text` is the button's value. */
  press(handler: Handler<MessageOf<'press'>, Turn<State>>): this;
  /** Takes a press whose value matches. */
  press(pattern: RegExp, handler: MatchHandler<MessageOf<'press'>, Turn<State>>): this;
  /** Takes a press with exactly this value. */
  press(value: string | RegExp, handler: Handler<MessageOf<'press'>, Turn<State>>): this;

  /** Takes every new message, also a command that no earlier route took. */
  message(handler: Handler<MessageOf<'message'>, Turn<State>>): this;
  /** Takes a new message whose text matches. */
  message(pattern: RegExp, handler: MatchHandler<MessageOf<'message'>, Turn<State>>): this;
  /** Takes a new message with exactly this text, or one that a function picks. */
  message(
    test: string | RegExp | ((message: TurnMessage, turn: Turn<State>) => boolean),
    handler: Handler<MessageOf<'message'>, Turn<State>>,
  ): this;

  /** Takes the events of one kind, or edited messages. */
  on<Kind extends TurnEvent['kind'] | 'edit'>(
    kind: Kind,
    handler: Handler<EventOf<Kind>, Turn<State>>,
  ): this;
  /** Takes the events of one kind whose name matches. */
  on<Kind extends NamedKind>(
    kind: Kind,
    pattern: RegExp,
    handler: MatchHandler<EventOf<Kind>, Turn<State>>,
  ): this;
  /** Takes the events of one kind that have this name. */
  on<Kind extends NamedKind>(
    kind: Kind,
    name: string | RegExp,
    handler: Handler<EventOf<Kind>, Turn<State>>,
  ): this;

  /** Adds middleware around the routes after it. */
  use(middleware: Middleware<State>): this;
  /** Adds another router's routes. Its middleware runs only if one of them matches. */
  use(router: Router<State>): this;

  /** Takes a new message or a press whose text matches, even while its conversation is busy. No middleware runs. */
  control(pattern: RegExp, handler: MatchHandler<TurnMessage, Control>): this;
  /** The same for a command such as `/stop`, a button's value, or what a function picks. */
  control(
    test: string | RegExp | ((message: TurnMessage) => boolean),
    handler: Handler<TurnMessage, Control>,
  ): this;

  /** Spread these into the options of `createRuntime`. Once they are read, no route can be added. */
  readonly handlers: Pick<Handlers<State>, 'onControl' | 'isControl'> & {
    onMessage: TurnHandler<State>;
    onEvent: EventHandler<State>;
    presses: 'turn';
  };
}
