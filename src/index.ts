export {
  HawserError,
  PlatformMessageNotDispatchedError,
  PlatformMessageRejectedError,
} from './core/errors.ts';
