/** A question's choices, and how a platform shows them: as buttons, or else as text. */
import { z } from 'zod';
import { nonBlank, OptionsError, strictOptions } from '../../../core/options.ts';
import type { ChannelMessageAdapter } from '../../../core/outbound.ts';
import type { SentContent } from '../../../messages/content.ts';
import { spanMs } from '../options.ts';
import type { Choice } from '../stored-event.ts';
import { MAX_CHOICE_LENGTH, toButtonValue, toComparable } from './match.ts';

/** The options of `turn.ask`. */
export interface AskOptions {
  /** Up to 100, or as many buttons as the platform allows. The answer carries the `value`. */
  choices: readonly { label: string; value: string }[];
  /** The id of the only author who may answer. Default: anybody in the conversation. */
  from?: string | undefined;
  /** Milliseconds from the call until it times out. Default: never. */
  timeoutMs?: number | undefined;
  /** JSON that the answer carries, such as exactly what is being approved. */
  data?: unknown;
}

const choiceText = nonBlank.max(MAX_CHOICE_LENGTH);

export const askOptions = strictOptions({
  choices: z
    .array(
      strictOptions({ label: choiceText, value: choiceText }),
      'must be a list of { label, value }',
    )
    .min(1)
    .max(100),
  from: nonBlank.optional(),
  timeoutMs: spanMs.default(Infinity),
  data: z.unknown().optional(),
});

/** More than this in one row would cut their labels short on a phone. */
const SIDE_BY_SIDE = 3;

type ButtonLimits = NonNullable<ChannelMessageAdapter['buttons']>['limits'];

export function withButtons(
  payload: SentContent,
  key: string,
  choices: Choice[],
  limits: ButtonLimits,
): SentContent {
  const most = limits.rows * limits.perRow;
  if (choices.length > most || choices.some(({ label }) => label.length > limits.label)) {
    throw new OptionsError(
      `turn.ask: choices: this platform shows up to ${most} buttons, with labels of up to ${limits.label} characters.`,
    );
  }
  const { length } = choices;
  const wanted = length <= SIDE_BY_SIDE ? length : Math.ceil(length / limits.rows);
  const width = Math.min(wanted, limits.perRow);
  const all = choices.map(({ label }, index) => ({ label, value: toButtonValue(key, index) }));
  const buttons = Array.from({ length: Math.ceil(length / width) }, (_, row) =>
    all.slice(row * width, (row + 1) * width),
  );
  return { ...payload, channelData: { ...payload.channelData, buttons } };
}

export function withListedChoices(payload: SentContent, choices: Choice[]): SentContent {
  // The list is added to the tree, where no label can be taken for Markdown.
  if (payload.markdown !== undefined)
    return { ...payload, buttons: [choices.map(({ label }) => ({ label, value: label }))] };
  const list = choices.map(({ label }) => `• ${label}`).join('\n');
  return { ...payload, text: payload.text ? `${payload.text}\n\n${list}` : list };
}

/** Refuses what a person could not tell apart when typing, on every platform, so that a bot works on all. */
export function checkDistinct(choices: Choice[]): void {
  const values = new Map<string, string>();
  for (const { label, value } of choices) {
    for (const text of [label, value]) {
      if ((values.get(toComparable(text)) ?? value) !== value) {
        throw new OptionsError(
          `turn.ask: choices: ${JSON.stringify(text)} stands for two of them. Give each its own label and value.`,
        );
      }
      values.set(toComparable(text), value);
    }
  }
}
