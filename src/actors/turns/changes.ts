/** `turn.edit`, `turn.delete` and `turn.react`: changes to messages that exist. */
import { z } from 'zod';
import { HawserError } from '../../core/errors.ts';
import { nonBlank, OptionsError, parseOptions } from '../../core/options.ts';
import { checkContent, type EditContent, type Target } from '../../messages/content.ts';
import { toIntent, type Action, type Batch } from '../../messages/intent.ts';
import { messageIdIn } from '../../messages/press-id.ts';
import { canMake } from '../sender/platform.ts';
import { senderOf, toBatch } from './batch.ts';
import { nameSchema } from './limits.ts';
import type { TurnScope } from './scope.ts';

type Aim = { messageId: string; name?: undefined } | { name: string; messageId?: undefined };

const targetSchema = z.union(
  [nameSchema, z.object({ id: nonBlank })],
  'must be the name of a reply, or { id } with the id as a string',
);

function aimAt(where: string, target: Target | undefined, fallback: string | undefined): Aim {
  if (target === undefined && fallback !== undefined) return { messageId: fallback };
  if (target === undefined)
    throw new OptionsError(`${where} needs a target in this turn: the name of a reply, or { id }.`);
  const parsed = parseOptions(`${where}: the target`, targetSchema, target);
  return typeof parsed === 'string' ? { name: parsed } : { messageId: parsed.id };
}

function pressedId({ origin }: TurnScope): string | undefined {
  return origin.isPress ? origin.messageId : undefined;
}

function isAble({ host }: TurnScope, kind: Action['kind']): boolean {
  return canMake(senderOf(host.peer).platform.adapter, { kind });
}

function queueAction(scope: TurnScope, action: Action, payloads: Batch['payloads'] = []): void {
  const { peer, ...place } = scope.output.place;
  const batch = {
    ...place,
    payloads,
    isContent: true,
    action,
    name: action.name,
  };
  // What the platform cannot take is refused here, where the handler can still do otherwise.
  if (toIntent(batch, senderOf(peer).platform.adapter, '').parts.length === 0)
    throw new OptionsError(
      'turn.edit: the new text is empty. To remove a message, use turn.delete.',
    );
  scope.output.queue(peer, batch);
}

/** Where messages cannot be edited, the new content is posted, and takes over the name. */
export function edit(
  scope: TurnScope,
  args: [Target | undefined, EditContent] | [EditContent],
): void {
  const where = 'turn.edit';
  const { output } = scope;
  if (!output.accepts('edit')) return;
  const [target, given] = args.length === 1 ? [undefined, ...args] : args;
  const aim = aimAt(where, target, pressedId(scope));
  const content = checkContent(where, given);
  const { text, markdown, buttons: _, ...rest } = content;
  if (Object.keys(rest).length > 0 || (text ?? markdown) === undefined) {
    throw new OptionsError(
      `${where} takes the whole new text or markdown, and any buttons. Send anything else as a reply.`,
    );
  }
  const isPressed = aim.messageId !== undefined && aim.messageId === pressedId(scope);
  const pressedOn = isPressed ? messageIdIn(aim.messageId) : undefined;
  if (isAble(scope, 'edit'))
    queueAction(scope, { kind: 'edit', text: '', buttons: [], pressedOn, ...aim }, [content]);
  else output.queue(output.place.peer, toBatch(where, output.place, content, { name: aim.name }));
}

export function deleteMessage(scope: TurnScope, target: Target | undefined): void {
  if (!scope.output.accepts('delete')) return;
  const aim = aimAt('turn.delete', target, pressedId(scope));
  if (isAble(scope, 'delete')) return queueAction(scope, { kind: 'delete', ...aim });
  throw new HawserError(
    'unsupported_payload',
    `The ${scope.host.endpoint.adapter} adapter cannot delete messages.`,
    'Send a correction instead.',
  );
}

/** Where there are no reactions, the emoji is sent as a reply. */
export function react(scope: TurnScope, given: string, target: Target | undefined): void {
  const where = 'turn.react';
  const { output, origin } = scope;
  if (!output.accepts('react')) return;
  const emoji = parseOptions(`${where}: the emoji`, nonBlank.max(200), given);
  const aim = aimAt(where, target, origin.messageId);
  const { actions } = senderOf(scope.host.peer).platform.adapter;
  if (isAble(scope, 'react') && actions?.canReact?.(emoji, origin.conversation) !== false)
    return queueAction(scope, { kind: 'react', emoji, ...aim });
  const batch = toBatch(where, output.place, emoji, {});
  output.queue(output.place.peer, { ...batch, replyToId: aim.messageId });
}
