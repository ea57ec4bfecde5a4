/** What `hawser` and `hawser/endpoint` both export. */
export { HawserError } from '../../core/errors.ts';
export type { EndpointCommand } from '../../machines/endpoint/types.ts';
export {
  ConnectionError,
  type Classifier,
  type ConnectionFailure,
  type Verdict,
} from '../../core/connection/failure.ts';
export type {
  HeartbeatOptions,
  InboundOptions,
  ReconnectOptions,
} from '../../core/connection/options.ts';
export type {
  EndpointReport,
  EndpointState,
  EndpointStatus,
} from '../../core/connection/report.ts';
export { RequestError, type RequestOptions } from '../../core/connection/request.ts';
export type {
  Connection,
  ConnectionSettings,
  Dial,
  Frame,
  Link,
  Skipped,
  Transport,
} from '../../core/transport.ts';
export { sendCommand } from '../commands.ts';
export type { Composable, TagCheck } from '../composable-type.ts';
export { withInput } from '../composable.ts';
export { createEndpoint, type Endpoint, type EndpointOptions } from './endpoint.ts';
export type { EndpointInput } from './input.ts';
export { endpointMachine, type EndpointActor, type EndpointMachine } from './machine.ts';
