const KINDS = ['', 'private:', 'group:'];

function escapePart(part: string): string {
  return part.replace(/[%/:]/g, encodeURIComponent);
}

/**
 * The lanes that an operator may mean by a conversation's name. An inbox's lanes carry the kind and
 * the thread (`private:42`, `general/7`), and an outbox's are the platform's bare id.
 */
export function lanesNamed(conversation: string, direction: 'in' | 'out'): string[] {
  const bare = conversation
    .replace(/^(private|group):/, '')
    .replace(/\/.*/s, '')
    .replace(/%(25|2F|3A)/g, decodeURIComponent);
  const others = direction === 'in' ? KINDS.map((kind) => kind + escapePart(conversation)) : [bare];
  return [...new Set([conversation, ...others])];
}
