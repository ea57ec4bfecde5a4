/**
 * Tells the oracles what each commit held, in order: which run it completed, and which row it admitted,
 * claimed or set aside. What follows from that, such as a run's timers and events, they work out themselves.
 */
import { parseEvent, type StoredEvent } from '../../../src/actors/turns/stored-event.ts';
import { laneOf } from '../../../src/core/lanes.ts';
import type { Claim, NewRow, Settlement } from '../../../src/core/queue.ts';
import type { Intent } from '../../../src/messages/intent.ts';
import type { Written } from '../disk.ts';
import { CHANNEL, type Moment, type World } from '../world.ts';
import type { Application } from './application.ts';
import type { Item } from './ledger.ts';
import type { Oracles } from './oracles.ts';
import type { People } from './people.ts';

type Completion = Extract<Settlement, { kind: 'complete' }>;

interface Held {
  claim: Claim;
  claimedAt: Moment;
}

function labelOf(event: StoredEvent, account: string): string {
  if (event.kind === 'message') return event.message.eventId!;
  if (event.kind === 'failure') return `failure of ${labelOf(event.failed, account)}`;
  if (event.kind !== 'undelivered') return Object(event).data.label;
  return `undelivered ${event.name} in ${account}/${laneOf(event.conversation)}`;
}

/** Absent for the removal of a question's buttons. */
function wordIn(payload: string) {
  const [part] = (JSON.parse(payload) as Intent).parts;
  return 'text' in part! ? part.text!.split('\n')[0] : undefined;
}

export function createCommitReader(
  world: World,
  oracles: Oracles,
  people: People,
  application: Application,
) {
  const { ledger, timers, questions, steps, sends } = oracles;
  const held = new Map<string, Held>();

  function itemOf(account: string, { id, payload }: NewRow) {
    const event = parseEvent(payload);
    // These rows stand for no event until they have ended.
    const isRule = event.kind === 'cron' || event.kind === 'question';
    if (isRule && !ledger.withKey(event.key)) return undefined;
    return ledger.identify(account, labelOf(event, account), { id, key: event.key });
  }

  /** The row of a repeating timer or of a deadline has ended, and `next` has taken its place. */
  function ruleEnded(account: string, { claim, claimedAt }: Held, next: StoredEvent | undefined) {
    const event = parseEvent(claim.payload);
    const label = labelOf(event, account);
    if (event.kind === 'question') return questions.timedOut(label);
    if (event.kind !== 'cron') return undefined;
    const dueAt = Object(next?.kind === 'failure' ? next.failed : next).dueAt as number | undefined;
    return timers.recurred(label, dueAt, claimedAt);
  }

  function completed(account: string, item: Item, { effects = {}, next }: Completion) {
    const { laneState, forget, completes = [] } = effects;
    const last = item.runs.at(-1);
    const control = ledger.items.find(
      ({ position, row }) => position === 'control' && completes.includes(row!.id),
    );
    if (laneState || forget) {
      // A run that forgets leaves no state to say which it was.
      const run = laneState ? ledger.runs[(JSON.parse(laneState) as number[]).at(-1)!]! : last!;
      const asked = [...questions.open];
      ledger.committed(run);
      run.closed = asked.filter((each) => !questions.open.has(each)).map(({ label }) => label);
      if (run.forgets) oracles.forget(item.place, run.forgets.withShared, run);
    } else if (control) {
      world.reached.add('turn cancelled');
      ledger.end([control], 'done');
      ledger.end(last!.items, 'cancelled');
    } else if (item.shown.kind === 'message') {
      if (next) questions.answered(item, labelOf(parseEvent(next.payload), account));
      else if (!last?.isControl) questions.passedOver(item, false);
      ledger.end([item], 'done');
    }
  }

  function settledIn(account: string, holding: Held, settlement: Settlement) {
    const item = itemOf(account, holding.claim);
    if (settlement.kind === 'release') return;
    if (settlement.kind === 'hold') {
      for (const { name } of settlement.effects?.steps ?? []) if (item) steps.stored(item, name);
      return;
    }
    if (!item) ruleEnded(account, holding, settlement.next && parseEvent(settlement.next.payload));
    if (settlement.kind === 'complete') return item && completed(account, item, settlement);
    const { id, payload } = holding.claim;
    const event = parseEvent(payload);
    const dead = ledger.identify(account, labelOf(event, account), { id, key: event.key });
    if (dead) ledger.setAside(dead, settlement.reason);
  }

  function settledOut({ claim }: Held, { kind }: Settlement) {
    if (kind !== 'fail') return;
    const word = wordIn(claim.payload);
    if (word) sends.setAside(word);
    else sends.hasFailedRemoval = true;
  }

  function claimed(account: string, isInbox: boolean, claim: Claim) {
    held.set(claim.token, { claim, claimedAt: world.moment });
    if (!isInbox) return sends.claimed(wordIn(claim.payload) ?? '', claim.id);
    const item = itemOf(account, claim);
    if (item) ledger.claimed(item);
  }

  function admitted(account: string, isInbox: boolean, row: NewRow, isNew: boolean) {
    if (!isInbox) return application.stored(wordIn(row.payload)!, isNew);
    const event = parseEvent(row.payload);
    if (event.kind !== 'message') application.stored(labelOf(event, account), isNew);
    else if (isNew) people.stored(labelOf(event, account), row.control === true);
    if (isNew) itemOf(account, row);
  }

  function read({ name, address, request, result }: Written) {
    const account = address.channel === CHANNEL ? address.accountId : address.channel;
    const isInbox = address.direction === 'in';
    if (name === 'append') {
      for (const [index, { row }] of request.entries.entries()) {
        if (row && result[index] !== 'full')
          admitted(account, isInbox, row, result[index] === 'accepted');
      }
    } else if (name === 'exchange') {
      for (const [index, { token, settlement }] of request.writes.entries()) {
        if (result.sqlErrors?.[index]) world.reached.add('statement refused');
        if (!result.written[index]) continue;
        if (isInbox) settledIn(account, held.get(token)!, settlement);
        else settledOut(held.get(token)!, settlement);
      }
      for (const claim of result.claims) claimed(account, isInbox, claim);
    } else if (name === 'resubmit' && result) {
      const item = ledger.items.find(
        ({ row, place }) => row?.id === request.id && place.startsWith(`${account}/`),
      );
      if (isInbox) ledger.retried(item!);
      else sends.retried(account, request.id);
    } else if (name === 'schedule') {
      const { timer, name: timerName } = request.change;
      const unschedule = `unschedule ${timerName} in ${account}/${request.lane}`;
      application.stored(timer ? labelOf(parseEvent(timer.payload), account) : unschedule, true);
    } else if (name === 'forget') {
      application.stored(`forget ${account}/${request.erasure.lane}`, true);
    }
  }

  const mayChange = (each: Written) =>
    each.name === 'exchange'
      ? each.address.direction === 'in' && each.request.writes.length > 0
      : each.name === 'forget' || each.name === 'resubmit';

  return (writes: Written[]) => {
    if (world.violation) return;
    writes.forEach(read);
    if (writes.some(mayChange)) oracles.audit();
  };
}
