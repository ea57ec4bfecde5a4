/**
 * Finds the questions that a message may answer. A question is stored with tags: its key if it has
 * buttons, which their values hold too, and otherwise a hash of each label and value.
 */
import { createHash } from 'node:crypto';
import type { StoredTimer } from '../../../core/effects.ts';
import { laneOf } from '../../../core/lanes.ts';
import type { InboundMessage } from '../../../core/message.ts';
import type { Queue } from '../../../core/queue.ts';
import { QUESTION_VALUE_PREFIX } from '../../../messages/press-id.ts';
import { parseEvent, type Choice, type StoredEvents } from '../stored-event.ts';

export type Question = StoredEvents['question'];

export const MAX_CHOICE_LENGTH = 200;

const BUTTON_VALUE = new RegExp(`^${QUESTION_VALUE_PREFIX}([a-z\\d]{17,20}):(\\d+)$`);

export function toButtonValue(key: string, index: number): string {
  return `${QUESTION_VALUE_PREFIX}${key}:${index}`;
}

function readPress({ control, text }: InboundMessage): { key: string; index: number } | undefined {
  const found = control ? BUTTON_VALUE.exec(text) : null;
  return found ? { key: found[1]!, index: Number(found[2]) } : undefined;
}

/** Whether it is a press on a question's button. No handler but `onEvent` ever hears of one. */
export function isQuestionPress(message: InboundMessage): boolean {
  return readPress(message) !== undefined;
}

/** The same in any letter case, and without outer spaces. */
export function toComparable(text: string): string {
  return text.trim().toLowerCase().toUpperCase().normalize();
}

function toTag(text: string): string {
  return createHash('sha256').update(toComparable(text)).digest('base64url').slice(0, 12);
}

export function toTextTags(choices: Choice[]): string[] {
  return [...new Set(choices.flatMap(({ label, value }) => [toTag(label), toTag(value)]))];
}

function choiceIn(message: InboundMessage, choices: Choice[]): Choice | undefined {
  const press = readPress(message);
  if (press) return choices[press.index];
  const typed = toComparable(message.text);
  return choices.find(({ label, value }) => [label, value].map(toComparable).includes(typed));
}

export function questionIn({ payload }: StoredTimer): Question {
  return parseEvent(payload!) as Question;
}

/**
 * The open questions that have this message as a choice, and that its author may answer. `tags` are
 * those of all its conversation's questions, if they are known.
 */
export async function findQuestions(
  inbox: Pick<Queue, 'timers'>,
  message: InboundMessage,
  tags?: string,
): Promise<{ stored: StoredTimer; question: Question; choice: Choice }[]> {
  // Letters may arrive decomposed, and so longer than their label.
  if (message.isEdit || message.text.trim().length > 3 * MAX_CHOICE_LENGTH) return [];
  const tag = readPress(message)?.key ?? toTag(message.text);
  if (tags !== undefined && !tags.includes(tag)) return [];
  const query = { lane: laneOf(message.conversation), tag, limit: Infinity, withPayload: true };
  return (await inbox.timers({ kind: 'question', ...query })).flatMap((stored) => {
    const question = questionIn(stored);
    const choice = choiceIn(message, question.choices);
    const isAllowed = question.from === undefined || question.from === message.author?.id;
    return choice && isAllowed ? { stored, question, choice } : [];
  });
}

/** Whether a message must have its own place in its lane, where it is decided if it is an answer. */
export async function mayAnswer(
  inbox: Pick<Queue, 'timers'>,
  message: InboundMessage,
  mayHaveQuestions: boolean,
): Promise<boolean> {
  if (isQuestionPress(message)) return true;
  if (!mayHaveQuestions) return false;
  return (await findQuestions(inbox, message)).length > 0;
}
