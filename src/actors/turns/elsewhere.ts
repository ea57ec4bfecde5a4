/** `turn.sendTo` and `turn.dispatch`: how a turn reaches other conversations. */
import { z } from 'zod';
import { parseOptions, strictOptions } from '../../core/options.ts';
import type { Content } from '../../messages/content.ts';
import { findConversation, findPlace, type Address } from './address.ts';
import { checkCanSend, toBatch } from './batch.ts';
import { copyData } from './checked-json.ts';
import { nameSchema } from './limits.ts';
import { sendToOptions, type SendToOptions } from './options.ts';
import { requireOnEvent, type TurnScope } from './scope.ts';
import { toOwnRow } from './stored-event.ts';

export const dispatchShape = { name: nameSchema, data: z.unknown().optional() };
const dispatchSchema = strictOptions(dispatchShape);

export function sendTo(
  { host, commit, output }: TurnScope,
  address: Address,
  content: Content,
  options: SendToOptions = {},
): void {
  const where = 'turn.sendTo';
  if (!output.accepts('sendTo')) return;
  const place = findPlace(where, host.directory, address);
  checkCanSend(where, place.peer);
  const batch = toBatch(where, place, content, parseOptions(where, sendToOptions, options));
  commit.count(where, Buffer.byteLength(JSON.stringify(batch)));
  output.queue(place.peer, batch);
}

export function dispatchTo(
  { host, origin, commit, output }: TurnScope,
  address: Address,
  event: unknown,
): void {
  const where = 'turn.dispatch';
  if (!output.accepts('dispatch')) return;
  requireOnEvent(where, host.handlers);
  const { peer, conversation } = findConversation(where, host.directory, address);
  const { name, data } = parseOptions(where, dispatchSchema, event);
  const row = toOwnRow({
    kind: 'app',
    key: host.nextKey(),
    conversation,
    name,
    data: copyData(where, data, host.logger),
    isQuiet: origin.isQuiet,
  });
  commit.count(where, Buffer.byteLength(row.payload));
  commit.append('rows', { address: { ...peer.account, direction: 'in' }, row });
}
