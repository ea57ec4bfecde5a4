/** The inbound half of a platform account, and the adapter code that reads it. */
import type { AdapterContext, AdapterEndpoint } from '../../src/index.ts';
import { toPressId } from '../../src/messages/press-id.ts';
import { fakeTransport, type FakeSocket } from '../../src/testing/fake-transport.ts';
import type { FakeProcess } from '../../src/testing/test-runtime-process.ts';
import type { Owner } from './deployment.ts';
import { LIMITS } from './schedule.ts';
import type { Post } from './send-oracle.ts';
import { createTopicReader } from './topic-reader.ts';
import type { Said, TurnOracle } from './turn-oracle.ts';
import type { World } from './world.ts';

export type SourceWatcher = Pick<TurnOracle, 'acknowledged'>;

interface Entry {
  message: Said | { id: string; conversation: string; sourceId: string };
  isAcknowledged: boolean;
}

interface Peer {
  socket: FakeSocket;
  process: FakeProcess;
  /** Which created endpoint dialled it. */
  owner: Owner;
  isAccepted: boolean;
  isFrozen: boolean;
  isRetiring: boolean;
  /** Why the client may hang up, if it may. */
  excuse?: string;
}

const HAND_OVER = 'hand over';

export class Source {
  readonly #entries: Entry[] = [];
  readonly #peers: Peer[] = [];
  readonly #name: string;
  readonly #world: World;
  readonly #oracle: SourceWatcher | undefined;

  constructor(name: string, world: World, oracle: SourceWatcher | undefined) {
    this.#name = name;
    this.#world = world;
    this.#oracle = oracle;
  }

  get open() {
    return this.#peers.filter(({ socket, process }) => socket.isOpen && process.isAlive);
  }

  get isCaughtUp() {
    const isServed = this.open.length === 1 && !this.open[0]!.isFrozen && !this.open[0]!.isRetiring;
    if (this.#world.schedule.source === 'acks') {
      return isServed && this.#entries.every(({ isAcknowledged }) => isAcknowledged);
    }
    return (
      isServed &&
      this.#entries.every(
        ({ message }) =>
          !('account' in message) || this.#world.row(this.#name, message.rowId ?? message.id),
      )
    );
  }

  /** The messages that the stored cursors say have been dealt with. */
  covered() {
    return this.#entries.flatMap(({ message }, index) =>
      'account' in message && index < this.#world.cursor(this.#name, this.#keyOf(message))
        ? [message]
        : [],
    );
  }

  publish(message: Entry['message']) {
    this.#entries.push({ message, isAcknowledged: false });
    for (const peer of this.open) if (peer.isAccepted) this.#push(peer, this.#entries.length);
  }

  echo({ id, key }: Post, conversation: string) {
    this.publish({ id, conversation, sourceId: key });
  }

  cut() {
    for (const peer of this.open) {
      peer.excuse = 'cut';
      peer.socket.close(new Error('cut'));
    }
  }

  freeze() {
    for (const peer of this.open) {
      peer.excuse = 'frozen';
      peer.isFrozen = true;
      peer.socket.freeze();
    }
  }

  lateClose() {
    for (const peer of this.#peers) {
      if (!peer.socket.signal.aborted || !peer.process.isAlive) continue;
      if (this.open.length > 0) this.#world.reached.add('late close beside a new socket');
      if (this.#entries.length > 0) this.#push(peer, this.#entries.length);
      peer.socket.close(new Error('late'));
    }
  }

  handOver() {
    for (const peer of this.open) {
      peer.excuse = 'handed over';
      peer.isRetiring = peer.isAccepted;
      if (peer.isAccepted) peer.socket.push(HAND_OVER);
    }
  }

  #push({ socket }: Peer, position: number) {
    socket.push(String(position));
  }

  async #accept(peer: Peer) {
    const world = this.#world;
    const { socket, process, owner } = peer;
    if (!process.isAlive) return new Promise(() => {});
    const others = this.open.filter((other) =>
      other.owner === owner ? !other.isRetiring : world.schedule.isExclusive,
    );
    world.expect(others.length === 0, 'Connection', () => `${this.#name} dialled a second socket`);
    this.#peers.push(peer);

    const fate = world.draw('dials') ?? 'ok';
    world.log(`${this.#name} dials from ${socket.cursor ?? 'the start'}: ${fate}`);
    if (fate !== 'ok') {
      peer.excuse = fate;
      world.troubles += 1;
    }
    socket.signal.addEventListener('abort', () => {
      if (!process.isAlive) return;
      world.log(`${this.#name} hangs up`);
      world.expect(
        peer.excuse || !owner.isWanted(),
        'Connection',
        () => `${this.#name} gave up a sound connection`,
      );
    });
    if (fate === 'refuse') throw world.thrown();
    if (fate === 'hang') await new Promise(() => {});
    if (fate === 'slow') await world.sleep(LIMITS.connectTimeoutMs - 1000);

    peer.isAccepted = true;
    const from = world.schedule.source === 'cursor' ? Number(socket.cursor ?? 0) : 0;
    for (let index = from; index < this.#entries.length; index++) {
      const isOwed = world.schedule.source !== 'acks' || !this.#entries[index]!.isAcknowledged;
      if (isOwed && process.isAlive) this.#push(peer, index + 1);
    }
    return undefined;
  }

  #keyOf({ conversation }: Entry['message']) {
    return this.#world.schedule.source === 'topics' ? conversation : '';
  }

  async #admit({ ingress }: AdapterContext, position: number) {
    const world = this.#world;
    const { message } = this.#entries[position - 1]!;
    const { id, conversation, ...rest } = message;
    const pressId = 'pressed' in rest && rest.pressed ? toPressId(rest.pressed.id, id) : undefined;
    const marks =
      'sourceId' in rest
        ? { ...rest, author: { id: 'bot' } }
        : { control: rest.order !== undefined, ...rest.content };
    const move =
      world.schedule.source === 'acks'
        ? {}
        : { cursor: String(position), cursorKey: this.#keyOf(message) };
    const usual = { id: pressId ?? id, eventId: id, conversation: { id: conversation }, text: id };
    try {
      if ('event' in rest && rest.event) await ingress.admitEvent(rest.event, move);
      else await ingress.admit({ ...usual, ...marks }, move);
    } catch (error) {
      world.log(`${id} is refused: ${Object(error).code}`);
      world.reached.add('admission refused');
      throw error;
    }
  }

  /** The connection settings of one created endpoint. */
  endpoint(context: AdapterContext, process: FakeProcess, owner: Owner): AdapterEndpoint {
    const world = this.#world;
    const { source, window } = world.schedule;
    const peerOf = (signal: AbortSignal) =>
      this.#peers.find(({ socket }) => socket.signal === signal)!;
    const admit = async (position: number) => {
      await this.#admit(context, position);
      if (!process.isAlive) return;
      const { message } = this.#entries[position - 1]!;
      world.expect(owner.isCommitted(), 'Reload', () => `a candidate admitted ${message.id}`);
      if ('account' in message) this.#oracle?.acknowledged(message);
    };
    const readTopic = createTopicReader(world, context, {
      admit,
      after: (topic, position) =>
        this.#entries.flatMap(({ message }, index) =>
          index >= position && message.conversation === topic ? [index + 1] : [],
        ),
    });
    return {
      transport: fakeTransport({
        onConnect: (socket) =>
          this.#accept({
            socket,
            process,
            owner,
            isAccepted: false,
            isFrozen: false,
            isRetiring: false,
          }),
      }),
      reconnect: { jitterMs: 0, maxIntervalMs: 4000 },
      heartbeat: { intervalMs: LIMITS.heartbeatMs, watchdogMisses: 1 },
      connectTimeoutMs: LIMITS.connectTimeoutMs,
      minUptimeMs: 1000,
      drainTimeoutMs: 3000,
      inbound: { maxFrames: window },
      intercept({ data }, link) {
        if (data === HAND_OVER) link.handOver();
        return data === HAND_OVER;
      },
      receive: async ({ data }, link) => {
        const entry = this.#entries[Number(data) - 1]!;
        if (source === 'topics') return readTopic(entry.message.conversation);
        await admit(Number(data)).catch((error) => {
          peerOf(link.signal).excuse = 'refused';
          throw error;
        });
        const { socket, isFrozen } = peerOf(link.signal);
        if (process.isAlive && socket.isOpen && !isFrozen) entry.isAcknowledged = true;
      },
    };
  }
}
