/**
 * The id of a button press. It differs from that of the message under the button, which is our own
 * and would be dropped as an echo, yet it can be quoted, edited and reacted to in its place.
 */
export function toPressId(messageId: string, press: string): string {
  return `${messageId}:${press}`;
}

/** The message that a press was on, as far as its id tells. */
export function messageIdIn(pressId: string): string {
  return pressId.replace(/:[^:]*$/, '');
}

/** Begins the value of each button that `turn.ask` shows. */
export const QUESTION_VALUE_PREFIX = 'hawser:';
