import type { AdapterIngress, CursorMove } from '../../core/adapter.ts';
import { codeOf } from '../../core/errors.ts';
import type { EndpointRef, InboundMessage } from '../../core/message.ts';
import { OptionsError } from '../../core/options.ts';
import type { IngressReport } from '../../core/reports.ts';
import type { Entry, NewRow, Queue } from '../../core/queue.ts';
import { refusePromise } from '../../core/thenable.ts';
import type { EchoTable, OutboundIdentity } from '../../messages/echo.ts';
import type { Environment } from '../queue/environment.ts';
import type { Gate } from './gate.ts';
import type { RuntimeSettings } from './options.ts';
import {
  checkMessage,
  checkSpelling,
  parseStoredMessage,
  rowIdOf,
  scoped,
  toMessage,
  toMessageRow,
} from './stored-message.ts';

interface EchoHost {
  endpoint: EndpointRef;
  name: string;
  echo: EchoTable;
}

export function identityOf(
  { endpoint, name }: EchoHost,
  message: InboundMessage,
): OutboundIdentity {
  const { id: messageId, sourceId, conversation } = message;
  const account = { channel: endpoint.adapter, accountId: name };
  return { ...account, conversationId: conversation.id, messageId, sourceId };
}

export function isEcho(host: EchoHost, message: InboundMessage): boolean {
  return host.echo.isRecent(identityOf(host, message));
}

export interface AdapterIngressHost extends EchoHost {
  offers: Pick<Gate, 'offer' | 'cursor'>;
  inbox: Pick<Queue, 'find'>;
  environment: Environment<IngressReport>;
  settings: Pick<RuntimeSettings, 'onControl' | 'isControl'>;
  now(): number;
  onFault(hook: string, error: unknown): void;
  onGap: () => void;
  nextKey(): string;
}

/** How much of its text is kept with an event that is set aside. */
const KEPT_CHARS = 65_536;

/** Anything else would move no cursor, which shows only when a restart misses messages. */
function isMove(move: unknown): boolean {
  if (typeof move !== 'object' || move === null) return false;
  for (const key in move) if (key !== 'cursor' && key !== 'cursorKey') return false;
  return true;
}

/** An adapter's way into its account's inbox. */
export function createAdapterIngress(host: AdapterIngressHost): AdapterIngress {
  const { offers, environment } = host;
  let account: string | undefined;

  function toCursor(move: CursorMove): Entry['cursor'] {
    if (!isMove(move)) throw new OptionsError('Give a cursor as { cursor, cursorKey? }.');
    const { cursor, cursorKey = '' } = move;
    if (cursor === undefined) return undefined;
    if (cursor !== null && typeof cursor !== 'string')
      throw new OptionsError('A cursor must be a string, or null.');
    return { key: scoped(account, cursorKey), value: cursor };
  }

  function isControl(message: InboundMessage): boolean {
    const { onControl, isControl: recognise } = host.settings;
    if (!onControl) return false;
    try {
      if (message.control === true) return true;
      const answer = recognise?.(toMessage(message, host.endpoint, host.now()));
      return Boolean(refusePromise('isControl', answer));
    } catch (error) {
      // Refusing the message would have its source offer it for ever, so it takes its turn instead.
      host.onFault('isControl', error);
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
    return toMessageRow(kept, account, host.nextKey(), environment.toFault(error).message);
  }

  function toAdmittedRow(message: InboundMessage, move: CursorMove): NewRow | undefined {
    if (isEcho(host, message)) return undefined;
    try {
      return { ...toMessageRow(message, account, host.nextKey()), control: isControl(message) };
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
      const row = await host.inbox.find({ id: rowIdOf(message, account) });
      return row && { text: row.payload && parseStoredMessage(row.payload).message.text };
    },
    reportGap: host.onGap,
    cursor: (cursorKey = '') => offers.cursor(scoped(account, cursorKey)),
    scopeTo(name) {
      account = name;
    },
  };
}
