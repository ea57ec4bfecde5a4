import type { Starter } from '../../adapter-kit/starter.ts';

export { ntfy as adapter } from './index.ts';

export const starter: Starter = {
  options: ['url: ${NTFY_URL:-http://127.0.0.1:8080}', 'topics: [help]', 'token: ${NTFY_TOKEN:-}'],
  replies: true,
  variables: {
    NTFY_URL: 'only for a server other than http://127.0.0.1:8080',
    NTFY_TOKEN: 'only if the server wants one, from "ntfy token add"',
  },
  before: [
    'Unless you have an ntfy server (https://docs.ntfy.sh/install), start one in another terminal:',
    '  ntfy serve --listen-http 127.0.0.1:8080 --cache-file ntfy.db',
  ],
  after: [
    'Then talk to it, and read its reply:',
    '  curl -d hello 127.0.0.1:8080/help',
    '  curl "127.0.0.1:8080/help/raw?poll=1"',
  ],
};
