import type { Starter } from '../../adapter-kit/starter.ts';

export { feed as adapter } from './index.ts';

export const starter: Starter = {
  options: ['url: ${FEED_URL}'],
  replies: false,
  variables: { FEED_URL: 'ws:// or wss:// for a WebSocket; http:// or https:// for SSE' },
  after: ['It prints each frame.'],
};
