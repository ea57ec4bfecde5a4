import { aboutBot, aboutEndpoint } from '../../inspector/operator/findings.ts';
import type { LetterRef } from '../../inspector/operator/letter.ts';
import type { Overview } from '../../inspector/operator/overview.ts';

/** What to add to "Queued", if the rows just put in these queues will not move yet. */
export function delayOf(overview: Overview, queued: Omit<LetterRef, 'id'>[]): string {
  if (overview.bot === 'stopped') return ' No bot is running; start one.';
  const causes = overview.endpoints.map((one) => {
    const cause = aboutEndpoint(one, overview.at);
    // Turns run whether or not the link is up.
    const isHeld = ({ endpoint, direction }: Omit<LetterRef, 'id'>): boolean =>
      endpoint === one.id && (direction === 'out' || cause?.code !== 'link_down');
    return cause && queued.some(isHeld) ? cause : undefined;
  });
  return [aboutBot(overview), ...causes]
    .map((cause) => (cause ? ` ${cause.problem}` : ''))
    .join('');
}
