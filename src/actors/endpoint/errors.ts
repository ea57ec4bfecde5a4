import { ConnectionError } from '../../core/connection/failure.ts';

/** The errors that an endpoint raises by itself, whatever its transport. */
export const errors = {
  closed: () => new ConnectionError('connection_closed', 'The connection was closed.', ''),
  notOpen: () =>
    new ConnectionError(
      'not_open',
      'The connection is not open.',
      'Nothing was sent: wait for the state "open".',
    ),
  readOnly: () =>
    new ConnectionError(
      'read_only',
      'This transport only receives.',
      'Use websocket() to send, or make a request of your own.',
    ),
  connectTimeout: (timeoutMs: number) =>
    new ConnectionError(
      'connect_timeout',
      `The connection was not ready within ${timeoutMs} ms.`,
      'Check the address and the server, or raise connectTimeoutMs.',
    ),
  receiveStalled: () =>
    new ConnectionError(
      'receive_stalled',
      'Cannot resume while frames of the last connection are still being received.',
      'Make sure that every promise from receive settles, and that iteration goes on.',
    ),
  peerSilent: () =>
    new ConnectionError(
      'peer_silent',
      'The peer stopped showing signs of life.',
      'If it is only quiet, raise heartbeat.intervalMs or set heartbeat.watchdogMisses to 0.',
    ),
  dataStale: (timeoutMs: number) =>
    new ConnectionError(
      'data_stale',
      `No data arrived for ${timeoutMs} ms.`,
      'If the feed may be that quiet, raise dataTimeoutMs.',
    ),
  overflow: (queued: number) =>
    new ConnectionError(
      'inbound_overflow',
      `Frames arrive faster than they are received: ${queued} are waiting, and later ones were not read.`,
      'Receive faster, or raise inbound.maxQueuedFrames and inbound.maxQueuedBytes.',
    ),
  earlyHandover: () =>
    new ConnectionError(
      'handover_early',
      'The peer asked for a new connection before this one was ready.',
      '',
    ),
};
