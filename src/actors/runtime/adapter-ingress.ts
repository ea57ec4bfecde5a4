import type { AdapterIngress, CursorMove } from '../../core/adapter.ts';
import { codeOf } from '../../core/errors.ts';
import { laneOf } from '../../core/lanes.ts';
import type { Logger } from '../../core/logger.ts';
import type { EndpointRef, InboundEvent, InboundMessage } from '../../core/message.ts';
import { OptionsError } from '../../core/options.ts';
import type { Entry, NewRow, Queue } from '../../core/queue.ts';
import type { IngressReport } from '../../core/reports.ts';
import { createWarnOnce } from '../../core/warn-once.ts';
import type { Environment } from '../queue/environment.ts';
import type { CatchUp, LiveEvent, Routing } from '../turns/catch-up/catch-up.ts';
import { toChatRow } from '../turns/chat-event.ts';
import { isControlEvent } from '../turns/control/is-control.ts';
import { checkMessage, checkSpelling } from '../turns/message.ts';
import { mayAnswer } from '../turns/questions/match.ts';
import { messageRowId, scopeId } from '../turns/row-id.ts';
import { messageIn, parseEvent, toEventRow, type StoredEvents } from '../turns/stored-event.ts';
import type { Gate } from './gate.ts';
import { keepOrder } from './keep-order.ts';
import type { RuntimeSettings } from './options.ts';

export interface AdapterIngressOptions {
  endpoint: EndpointRef;
  offers: Pick<Gate, 'offer' | 'cursor'>;
  inbox: Pick<Queue, 'find' | 'timers'>;
  environment: Environment<IngressReport>;
  settings: Pick<RuntimeSettings, 'onEvent' | 'onControl' | 'isControl' | 'presses'>;
  logger: Logger;
  hasButtons(): boolean;
  isEcho(message: InboundMessage): boolean;
  now(): number;
  onHookError(hook: string, error: unknown): void;
  onGap: () => void;
  catchUp: CatchUp;
  nextKey(): string;
}

type MessageEvent = StoredEvents['message'];

/** How much of its text is kept with an event that is set aside. */
const KEPT_CHARS = 65_536;

/** A bare string or a misspelt key would move no cursor, and that would show only as messages missed after a restart. */
function isMove(move: unknown): boolean {
  if (typeof move !== 'object' || move === null) return false;
  for (const key in move) if (key !== 'cursor' && key !== 'cursorKey') return false;
  return true;
}

function checked(message: InboundMessage): InboundMessage {
  checkMessage(message);
  checkSpelling(message);
  return message;
}

/** An adapter's way into its account's inbox. */
export function createAdapterIngress(options: AdapterIngressOptions): AdapterIngress {
  const { environment, settings, catchUp } = options;
  const offers = keepOrder(options.offers);
  const warnOnce = createWarnOnce(options.logger);
  /** Who is signed in at the platform, if the adapter has said. Each has its own row ids and cursors. */
  let login: string | undefined;

  const scoped = (name: string): string => scopeId(login, name);
  const rowIdOf = (message: InboundMessage): string => messageRowId(login, message);

  function toEvent(message: InboundMessage, refusal?: string): MessageEvent {
    return { kind: 'message', key: options.nextKey(), message, refusal };
  }

  function toRow(event: MessageEvent): NewRow {
    return toEventRow(rowIdOf(event.message), laneOf(event.message.conversation), event);
  }

  function toCursor(move: CursorMove): Entry['cursor'] {
    if (!isMove(move)) throw new OptionsError('Give a cursor as { cursor, cursorKey? }.');
    const { cursor, cursorKey = '' } = move;
    if (cursor === undefined) return undefined;
    if (cursor !== null && typeof cursor !== 'string')
      throw new OptionsError('A cursor must be a string, or null.');
    return { key: scoped(cursorKey), value: cursor };
  }

  function isControl(event: MessageEvent): boolean {
    try {
      return isControlEvent(settings, options.endpoint, event, options.now());
    } catch (error) {
      // Refusing the message would have its source offer it for ever, so it is handled as an ordinary one.
      options.onHookError('isControl', error);
      return false;
    }
  }

  async function advance(move: CursorMove): Promise<void> {
    const cursor = toCursor(move);
    if (cursor) await offers.offer({ cursor });
  }

  function toLiveEvent(given: InboundMessage | InboundEvent, move: CursorMove): LiveEvent {
    const { conversation, timestamp } = given;
    const common = { conversation, timestamp, hasCursor: move.cursor !== undefined };
    // A platform's own event may have a deadline.
    if (!('text' in given))
      return { ...common, isInHistory: false, isUrgent: given.kind === 'platform' };
    const isUrgent = given.control === true;
    return { ...common, isInHistory: !isUrgent && !given.isInteraction, isUrgent };
  }

  /** Stores the row that `makeRow` makes, or else only moves the cursor, and reports the outcome. */
  async function store(
    given: InboundMessage | InboundEvent,
    move: CursorMove,
    makeRow: () => NewRow | Promise<NewRow> | undefined,
  ): Promise<void> {
    let routing: Routing | undefined;
    try {
      const cursor = toCursor(move);
      const own = makeRow();
      if (!own) return await advance(move);
      routing = catchUp.history() && catchUp.route(toLiveEvent(given, move), own);
      const row = routing?.row ?? own;
      const result = await offers.offer(
        row instanceof Promise ? row.then((made) => ({ row: made, cursor })) : { row, cursor },
      );
      const { id } = own instanceof Promise ? await own : own;
      environment.report({ type: 'ingress.admitted', id, duplicate: result !== 'accepted' });
      if (routing) await routing.end(true);
    } catch (error) {
      void routing?.end(false);
      environment.report({
        type: 'ingress.refused',
        id: String(given?.id),
        error: environment.toFault(error),
      });
      throw error;
    }
  }

  function toRefusedRow(message: InboundMessage, error: unknown): NewRow {
    const { id, eventId, conversation, text } = message;
    const kept = { id, eventId, conversation, text: text.slice(0, KEPT_CHARS) };
    return toRow(toEvent(kept, environment.toFault(error).message));
  }

  /** Whether the store must be asked if a message answers a question, before it may skip its lane. */
  function mustCheckQuestions({ control }: InboundMessage): boolean {
    const { onEvent, onControl, isControl: recognise } = settings;
    return Boolean(onEvent && onControl && (control || recognise)) && !options.hasButtons();
  }

  /** It never rejects. If the store cannot say, the message keeps its place, and its turn decides. */
  async function spareAnswer(row: NewRow): Promise<NewRow> {
    // A copy, since the adapter may change its message meanwhile.
    const event = parseEvent(row.payload) as MessageEvent;
    const isSpared = await mayAnswer(options.inbox, event.message, true).catch(() => true);
    if (!isSpared) return { ...row, control: isControl(event) };
    return { ...row, payload: JSON.stringify({ ...event, isSpared }) };
  }

  function toAdmittedRow(
    message: InboundMessage,
    move: CursorMove,
  ): NewRow | Promise<NewRow> | undefined {
    if (options.isEcho(message)) return undefined;
    try {
      const event = toEvent(message);
      const row = toRow(event);
      return mustCheckQuestions(message) ? spareAnswer(row) : { ...row, control: isControl(event) };
    } catch (error) {
      // A source with a cursor would replay it for ever, or else the next event would pass it.
      if (codeOf(error) !== 'too_large' || move.cursor === undefined) throw error;
      return toRefusedRow(message, error);
    }
  }

  const skip: AdapterIngress['skip'] = (warning, fields) => {
    if (warning !== undefined) warnOnce(warning, fields);
    environment.report({ type: 'ingress.skipped' });
  };

  function toAdmittedEvent(event: InboundEvent): NewRow | undefined {
    const row = toChatRow(event, options.nextKey(), scoped);
    if (settings.onEvent) return row;
    const kind = event.kind === 'platform' ? JSON.stringify(event.name.slice(0, 100)) : event.kind;
    skip(`Skipping ${kind} events, since there is no onEvent.`);
    return undefined;
  }

  return {
    advance,
    skip,
    admit: (message, move = {}) =>
      store(message, move, () => toAdmittedRow(checked(message), move)),
    admitEvent: (event, move = {}) => store(event, move, () => toAdmittedEvent(event)),
    setAside: (message, error, move = {}) =>
      store(message, move, () => toRefusedRow(checked(message), error)),
    async recall(message) {
      const row = await options.inbox.find({ id: rowIdOf(message) });
      return row && { text: row.payload && messageIn(parseEvent(row.payload))?.text };
    },
    reportGap: options.onGap,
    catchUp: catchUp.begin,
    cursor: (cursorKey = '') => offers.cursor(scoped(cursorKey)),
    scopeTo(name) {
      login = name;
      catchUp.scopeTo(name);
    },
  };
}
