// Stands in for a language model's API. A real one would be given `key` as its idempotency key.
import { setTimeout as delay } from 'node:timers/promises';

export async function complete(job, text, history, { signal }) {
  await delay(20, undefined, { signal });
  if (job === 'review') return text.includes('backups') ? 'unsafe' : 'safe';
  return history.some((done) => done.includes(text)) ? `${text} again` : text;
}

export async function* stream(plan, { signal }) {
  const parts = plan.includes('everything') ? 1000 : 3;
  yield `Working on "${plan}":`;
  for (let part = 1; part <= parts; part++) yield await delay(50, ` ${part}`, { signal });
  yield ' done.';
}
