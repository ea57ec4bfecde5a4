/** One call that changes a message, and what such calls leave of a platform's messages. */

export interface Change {
  kind: 'edit' | 'delete' | 'react' | 'dismiss';
  messageId: string;
  /** The new text, or the emoji. */
  word?: string | undefined;
}

export const describe = ({ kind, messageId, word }: Change) =>
  [kind, messageId, word ?? []].flat().join(' ');

export class Screen {
  readonly #messages = new Map<string, { text?: string; marks: Set<string>; isGone?: boolean }>();

  get ids() {
    return [...this.#messages.keys()];
  }

  isGone(id: string) {
    return this.#messages.get(id)?.isGone === true;
  }

  apply({ kind, messageId, word }: Change) {
    const message = this.#messages.get(messageId) ?? { marks: new Set<string>() };
    this.#messages.set(messageId, message);
    if (kind === 'delete') message.isGone = true;
    else if (kind === 'edit') message.text = word!;
    else message.marks.add(word ?? 'dismissed');
  }

  show(id: string) {
    const { text = 'its own text', marks = [], isGone } = this.#messages.get(id) ?? {};
    return isGone ? 'nothing' : [text, ...[...marks].toSorted()].join(', ');
  }
}
