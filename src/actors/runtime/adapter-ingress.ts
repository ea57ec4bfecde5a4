import type { AdapterIngress, CursorMove } from '../../core/adapter.ts';
import { codeOf } from '../../core/errors.ts';
import { escapePart, laneOf } from '../../core/lanes.ts';
import type { EndpointRef, InboundMessage } from '../../core/message.ts';
import { OptionsError } from '../../core/options.ts';
import type { Entry, NewRow, Queue } from '../../core/queue.ts';
import type { IngressReport } from '../../core/reports.ts';
import { refusePromise } from '../../core/thenable.ts';
import type { Environment } from '../queue/environment.ts';
import { checkMessage, checkSpelling, toMessage } from '../turns/message.ts';
import { messageIn, parseEvent, toEventRow } from '../turns/stored-event.ts';
import type { Gate } from './gate.ts';
import type { RuntimeSettings } from './options.ts';

export interface AdapterIngressOptions {
  endpoint: EndpointRef;
  offers: Pick<Gate, 'offer' | 'cursor'>;
  inbox: Pick<Queue, 'find'>;
  environment: Environment<IngressReport>;
  settings: Pick<RuntimeSettings, 'onControl' | 'isControl'>;
  isEcho(message: InboundMessage): boolean;
  now(): number;
  onHookError(hook: string, error: unknown): void;
  onGap: () => void;
  nextKey(): string;
}

/** How much of its text is kept with an event that is set aside. */
const KEPT_CHARS = 65_536;

/** A bare string or a misspelt key would move no cursor, and that would show only as messages missed after a restart. */
function isMove(move: unknown): boolean {
  if (typeof move !== 'object' || move === null) return false;
  for (const key in move) if (key !== 'cursor' && key !== 'cursorKey') return false;
  return true;
}

/** An adapter's way into its account's inbox. */
export function createAdapterIngress(options: AdapterIngressOptions): AdapterIngress {
  const { offers, environment } = options;
  /** Who is signed in at the platform, if the adapter has said. Each has its own row ids and cursors. */
  let login: string | undefined;

  const scoped = (name: string): string =>
    login === undefined ? name : `${escapePart(login)}::${name}`;

  function rowIdOf({ eventId, conversation, id }: InboundMessage): string {
    return scoped(eventId ?? `${laneOf(conversation)}/${escapePart(id)}`);
  }

  function toMessageRow(message: InboundMessage, refusal?: string): NewRow {
    const event = { kind: 'message', key: options.nextKey(), message, refusal } as const;
    return toEventRow(rowIdOf(message), laneOf(message.conversation), event);
  }

  function toCursor(move: CursorMove): Entry['cursor'] {
    if (!isMove(move)) throw new OptionsError('Give a cursor as { cursor, cursorKey? }.');
    const { cursor, cursorKey = '' } = move;
    if (cursor === undefined) return undefined;
    if (cursor !== null && typeof cursor !== 'string')
      throw new OptionsError('A cursor must be a string, or null.');
    return { key: scoped(cursorKey), value: cursor };
  }

  function isControl(message: InboundMessage): boolean {
    const { onControl, isControl: recognise } = options.settings;
    if (!onControl) return false;
    try {
      if (message.control === true) return true;
      const answer = recognise?.(toMessage(message, options.endpoint, options.now()));
      return Boolean(refusePromise('isControl', answer));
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

  /** Stores the row that `toRow` makes, or else only moves the cursor, and reports the outcome. */
  async function store(
    message: InboundMessage,
    move: CursorMove,
    toRow: () => NewRow | undefined,
  ): Promise<void> {
    try {
      const cursor = toCursor(move);
      checkMessage(message);
      checkSpelling(message);
      const row = toRow();
      if (!row) return await advance(move);
      const result = await offers.offer({ row, cursor });
      environment.report({
        type: 'ingress.admitted',
        id: row.id,
        duplicate: result !== 'accepted',
      });
    } catch (error) {
      environment.report({
        type: 'ingress.refused',
        id: String(message?.id),
        error: environment.toFault(error),
      });
      throw error;
    }
  }

  function toRefusedRow(message: InboundMessage, error: unknown): NewRow {
    const { id, eventId, conversation, text } = message;
    const kept = { id, eventId, conversation, text: text.slice(0, KEPT_CHARS) };
    return toMessageRow(kept, environment.toFault(error).message);
  }

  function toAdmittedRow(message: InboundMessage, move: CursorMove): NewRow | undefined {
    if (options.isEcho(message)) return undefined;
    try {
      return { ...toMessageRow(message), control: isControl(message) };
    } catch (error) {
      // A source with a cursor would replay it for ever, or else the next event would pass it.
      if (codeOf(error) !== 'too_large' || move.cursor === undefined) throw error;
      return toRefusedRow(message, error);
    }
  }

  return {
    advance,
    admit: (message, move = {}) => store(message, move, () => toAdmittedRow(message, move)),
    setAside: (message, error, move = {}) =>
      store(message, move, () => toRefusedRow(message, error)),
    async recall(message) {
      const row = await options.inbox.find({ id: rowIdOf(message) });
      return row && { text: row.payload && messageIn(parseEvent(row.payload))?.text };
    },
    reportGap: options.onGap,
    cursor: (cursorKey = '') => offers.cursor(scoped(cursorKey)),
    scopeTo(name) {
      login = name;
    },
  };
}
