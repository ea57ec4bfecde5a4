/** The `modals` option. A modal must be an interaction's first response, so no turn could open it in time. */
import { ComponentType, InteractionType } from 'discord-api-types/v10';
import type { APIInteraction } from 'discord-api-types/v10';
import type { APIModalInteractionResponseCallbackData as Modal } from 'discord-api-types/v10';
import { z } from 'zod';
import { strictOptions } from '../../core/options.ts';

/** A form, in Discord's own shape. Its `custom_id` is its key in `modals`. */
export type DiscordModal = Omit<Modal, 'custom_id'>;

const TITLE = 'must be a title of 1 to 45 characters';
const COMPONENTS = "must be a list of 1 to 5 of Discord's components, each with its numeric type";

/** Discord checks the components' other fields, of which it often adds more. */
const modal = strictOptions({
  title: z.string({ error: TITLE }).trim().min(1, TITLE).max(45, TITLE),
  components: z
    .array(z.looseObject({ type: z.int({ error: COMPONENTS }) }), { error: COMPONENTS })
    .min(1, COMPONENTS)
    .max(5, COMPONENTS),
}) as unknown as z.ZodType<DiscordModal, DiscordModal>;

export const modalsOption = z.record(z.string().min(1).max(100), modal, {
  error: ({ code }) =>
    code === 'invalid_key'
      ? "must be a command, such as /feedback, or a button's value, in up to 100 characters"
      : 'must be commands or button values with their modals, such as { "/feedback": { title, components } }',
});

function keyOf({ type, data }: APIInteraction): string | undefined {
  if (type === InteractionType.ApplicationCommand) return `/${data?.name}`;
  const isButton =
    type === InteractionType.MessageComponent && data?.component_type === ComponentType.Button;
  return isButton ? data.custom_id : undefined;
}

/** The modal that a command or a press opens in place of a turn, if any. */
export function findModal(
  { modals = {} }: { modals?: Record<string, DiscordModal> | undefined },
  interaction: APIInteraction,
): Modal | undefined {
  const key = keyOf(interaction);
  if (key === undefined || !Object.hasOwn(modals, key)) return undefined;
  return { ...modals[key]!, custom_id: key };
}
