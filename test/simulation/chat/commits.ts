/** Tells the oracles what each commit held: which run it completed, and which row it admitted, claimed or settled. */
import { parseEvent } from '../../../src/actors/turns/stored-event.ts';
import type { Claim, NewRow, Settlement } from '../../../src/core/queue.ts';
import { readProgress, type Action, type Intent } from '../../../src/messages/intent.ts';
import type { Stage } from '../cast.ts';
import type { Written } from '../disk.ts';
import type { Chat } from '../events/places.ts';
import type { Said } from '../turn-oracle.ts';
import type { InboxOracle, Item, Run } from './inbox-oracle.ts';
import type { OutboxOracle } from './outbox-oracle.ts';

export function createCommitReader(
  stage: Stage,
  said: Said[],
  inbox: InboxOracle,
  outbox: OutboxOracle,
) {
  const { world } = stage;
  /** What a write under each token means. */
  const claims = new Map<string, (settlement: Settlement) => void>();

  function forget(place: Chat, by?: Item) {
    world.log(`${place} is forgotten`);
    inbox.forget(place);
    outbox.forget(place, by);
  }

  function admitted({ id, payload }: NewRow, isNew: boolean) {
    const event = parseEvent(payload);
    const { label } = Object(event.kind === 'chat' ? event.event : Object(event).message).raw;
    if (!isNew && event.kind === 'chat') world.reached.add('event redelivered');
    if (!isNew) return;
    inbox.stored(inbox.find(label)!, id);
    said.find((each) => each.id === label)!.rowId = id;
  }

  function dismiss(item: Item) {
    const { sort, label, place, about } = item;
    if (sort === 'command')
      outbox.owe({ kind: 'dismiss', label, item, place, messageId: about, parts: [] });
  }

  function committed(run: Run) {
    const [item] = run.items;
    const { place } = item;
    const ownPosts = [...item.sends];
    inbox.committed(run);
    if (run.forgets) forget(place, item);
    for (const output of run.outputs) {
      const ownPost = ownPosts.findLast(({ name }) => name === output.name)?.label;
      outbox.owe(run.forgets ? { ...output, forgetting: { since: run.since, ownPost } } : output);
      if (output.kind === 'post' && output.place === place) ownPosts.push(output);
    }
    if (ownPosts.length === 0) dismiss(item);
  }

  function settledIn(account: string, item: Item, settlement: Settlement) {
    const { laneState, outbound = [] } = settlement.effects ?? {};
    if (settlement.kind === 'hold') {
      for (const send of item.sends) {
        const { word } = send.parts[0]!;
        if (outbound.some(({ payload }) => payload.includes(word))) outbox.owe(send);
      }
    } else if (settlement.kind === 'complete') {
      // A run that forgets leaves no state to say which it was.
      const run = laneState
        ? inbox.runs[(JSON.parse(laneState) as number[]).at(-1)!]
        : inbox.runs.findLast(({ items, forgets }) => items[0] === item && forgets);
      world.expect(run, 'Event', () => `${item.label} completed without a turn`);
      if (run) committed(run);
    } else if (settlement.kind === 'fail') {
      const others = (settlement.also ?? []).map((id) => inbox.withRow(account, id)!);
      for (const each of [item, ...others]) each.state = 'dead';
      if (item.sort === 'command') world.reached.add('interaction set aside');
      dismiss(item);
    }
  }

  function claimedIn(account: string, { id, lane, payload }: Claim) {
    const event = parseEvent(payload);
    if (event.kind === 'undelivered')
      inbox.claimedUndelivered(`${account}/${lane}` as Chat, event.name, id, event.key);
    // A `failure` has no item.
    const item = inbox.withRow(account, id);
    return (settlement: Settlement) => item && settledIn(account, item, settlement);
  }

  function claimedOut(account: string, { id, lane, payload }: Claim) {
    const [first] = (JSON.parse(payload) as Intent).parts;
    const output = outbox.claimed(`${account}/${lane}`, id, first as Action);
    return (settlement: Settlement) => {
      if (!output || settlement.kind === 'hold' || settlement.kind === 'release') return;
      const reason = settlement.kind === 'fail' ? settlement.reason : undefined;
      outbox.settled(output, readProgress(settlement.progress), reason);
    };
  }

  function read({ name, address, request, result }: Written) {
    const account = address.accountId;
    const isInbox = address.direction === 'in';
    if (name === 'append') {
      for (const [index, { row }] of request.entries.entries()) {
        if (row && result[index] !== 'full') admitted(row, result[index] === 'accepted');
      }
    } else if (name === 'exchange') {
      for (const [index, { token, settlement }] of request.writes.entries()) {
        if (result.written[index]) claims.get(token)!(settlement);
      }
      for (const claim of result.claims)
        claims.set(claim.token, (isInbox ? claimedIn : claimedOut)(account, claim));
    } else if (name === 'resubmit' && result) {
      const item = inbox.withRow(account, request.id);
      if (!isInbox) outbox.retried(account, request.id);
      else if (item) inbox.retried(item);
    } else if (name === 'forget') forget(`${account}/${request.erasure.lane}` as Chat);
  }

  return (writes: Written[]) => {
    if (world.violation) return;
    writes.forEach(read);
    outbox.audit();
    for (const { name, address } of writes) {
      if (name !== 'append') continue;
      for (const each of stage.source(address.accountId).covered()) inbox.acknowledged(each);
    }
  };
}
