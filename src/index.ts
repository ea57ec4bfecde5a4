export {
  HawserError,
  PlatformMessageNotDispatchedError,
  PlatformMessageRejectedError,
} from './core/errors.ts';
export {
  defineAdapter,
  type AdapterDefinition,
  type AdapterSpec,
  type InstanceConfig,
} from './core/define-adapter.ts';
export { expandEndpointConfigs, type EndpointConfig } from './core/expand-endpoints.ts';
export { substituteEnv, type Substitution } from './core/substitute-env.ts';
export * from './actors/endpoint/index.ts';
