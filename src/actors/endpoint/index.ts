import './node-host.ts';

export {
  createEndpointLifecycle,
  type ConnectFunction,
  type ConnectHandle,
  type EndpointLifecycle,
  type EndpointLifecycleOptions,
} from './lifecycle.ts';
export * from './portable.ts';
