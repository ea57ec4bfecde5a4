/** Invoices, which go through the outbox as any message does. */
import type { Opts } from '@grammyjs/types';
import { z } from 'zod';
import { PlatformMessageRejectedError } from '../../core/errors.ts';
import { parseOptions, strictOptions } from '../../core/options.ts';
import type { OutboundPayload, SendContext } from '../../core/outbound.ts';
import type { TelegramSettings } from './config.ts';
import { receiverOf } from './post.ts';

const STARS = 'XTR';

type Params = Omit<Opts<Blob>['sendInvoice'], 'chat_id'>;

/** The parameters of `sendInvoice` that describe the sale. The provider's token is the adapter's `providerToken`. */
export type TelegramInvoice = Omit<
  Params,
  | 'provider_token'
  | 'message_thread_id'
  | 'direct_messages_topic_id'
  | 'suggested_post_parameters'
  | 'disable_notification'
  | 'reply_parameters'
  | 'reply_to_message_id'
  | 'reply_markup'
>;

function characters(max: number): z.ZodType<string> {
  const problem = `must be 1 to ${max} characters`;
  return z.string(problem).refine((text) => text !== '' && Array.from(text).length <= max, problem);
}

const amount = z.int("must be a whole number of the currency's smallest unit, such as cents");
const flag = z.boolean().optional();
const text = z.string().optional();

const invoiceSchema = strictOptions({
  title: characters(32),
  description: characters(255),
  payload: z
    .string()
    .refine((given) => given !== '' && Buffer.byteLength(given) <= 128, 'must be 1 to 128 bytes'),
  currency: z.string().regex(/^[A-Z]{3}$/, `must be a code such as EUR, or ${STARS} for Stars`),
  prices: z.array(strictOptions({ label: z.string(), amount })).min(1, 'must list a price'),
  max_tip_amount: amount.optional(),
  suggested_tip_amounts: z.array(amount).max(4).optional(),
  start_parameter: text,
  provider_data: text,
  photo_url: text,
  photo_size: z.int().optional(),
  photo_width: z.int().optional(),
  photo_height: z.int().optional(),
  need_name: flag,
  need_phone_number: flag,
  need_email: flag,
  need_shipping_address: flag,
  send_phone_number_to_provider: flag,
  send_email_to_provider: flag,
  is_flexible: flag,
  protect_content: flag,
  allow_paid_broadcast: flag,
  message_effect_id: text,
} satisfies Record<keyof TelegramInvoice, z.ZodType>).refine(
  ({ currency, prices }) => currency !== STARS || prices.length === 1,
  { path: ['prices'], message: 'must be exactly one price, for Stars' },
);

/**
 * An invoice, as content for `turn.reply` or any other send. It throws if Telegram's rules are broken.
 * Other platforms show only its description.
 */
export function invoice(details: TelegramInvoice): OutboundPayload {
  const { description, ...telegramInvoice } = parseOptions('invoice', invoiceSchema, details);
  return { text: description, channelData: { telegramInvoice } };
}

type PayloadContext = SendContext & { payload: OutboundPayload };

function findProblem(
  { currency, is_flexible }: TelegramInvoice,
  context: PayloadContext,
  { providerToken, updates }: TelegramSettings,
): string | undefined {
  const { mediaUrls, channelData } = context.payload;
  if (mediaUrls?.length || channelData?.buttons)
    return 'An invoice takes no files or buttons. Give it a photo_url, or send them in a reply of their own.';
  if (receiverOf(context) !== undefined)
    return "Telegram has no ephemeral invoices. Send it to the buyer's private chat with turn.sendTo.";
  if (currency !== STARS && providerToken === undefined)
    return `An invoice in ${currency} needs a payment provider. Set "providerToken", or charge in Stars (${STARS}).`;
  const asksShipping = is_flexible && currency !== STARS;
  const queries = [
    'pre_checkout_query',
    ...(asksShipping ? (['shipping_query'] as const) : []),
  ] as const;
  const unheard = queries.find((kind) => !updates.includes(kind));
  return unheard && `Nobody could pay this invoice. Add ${unheard} to "updates", and answer it.`;
}

/** What to give `sendInvoice`, if the payload is an invoice. The token is added here, so that no row holds it. */
export function readInvoice(context: PayloadContext, config: TelegramSettings): Params | undefined {
  const stored = context.payload.channelData?.telegramInvoice;
  if (!stored) return undefined;
  const details = { ...(stored as TelegramInvoice), description: context.text };
  const problem = findProblem(details, context, config);
  if (problem) throw new PlatformMessageRejectedError(problem);
  return { ...details, provider_token: details.currency === STARS ? '' : config.providerToken };
}
