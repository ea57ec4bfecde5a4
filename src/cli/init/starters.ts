/** What `hawser init` knows of each bundled platform. */
export interface Starter {
  /** The adapter's options, as lines of YAML. Credentials are placeholders. */
  readonly options: readonly string[];
  /** Whether those options let the bot reply. If not, its handler prints. */
  readonly replies: boolean;
  /** Each variable that the options name, and where its value comes from. */
  readonly variables: Readonly<Record<string, string>>;
  /** What the platform needs before the bot starts. */
  readonly before?: readonly string[];
  /** How to see the bot at work. */
  readonly after: readonly string[];
}

export const starters: Readonly<Record<string, Starter>> = {
  discord: {
    options: ['token: ${DISCORD_TOKEN}'],
    replies: true,
    variables: { DISCORD_TOKEN: "the token on the application's Bot page" },
    before: [
      'Create an application at https://discord.com/developers/applications, enable the',
      'Message Content intent on its Bot page, and install it on a server with the bot scope.',
    ],
    after: ['Then write in a channel where it may read and send messages.'],
  },
  feed: {
    options: ['url: ${FEED_URL}'],
    replies: false,
    variables: { FEED_URL: 'ws:// or wss:// for a WebSocket; http:// or https:// for SSE' },
    after: ['It prints each frame.'],
  },
  ntfy: {
    options: [
      'url: ${NTFY_URL:-http://127.0.0.1:8080}',
      'topics: [help]',
      'token: ${NTFY_TOKEN:-}',
    ],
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
  },
  onebot: {
    options: ['url: ${ONEBOT_URL}', 'access_token: ${ONEBOT_TOKEN}'],
    replies: true,
    variables: {
      ONEBOT_URL: "that server's address, such as ws://127.0.0.1:6700",
      ONEBOT_TOKEN: 'the token that you gave it',
    },
    before: ['Turn on the WebSocket server of NapCat, or of another OneBot 11 implementation.'],
    after: ['Then write to its account from another.'],
  },
  slack: {
    options: ['token: ${SLACK_BOT_TOKEN}', 'appToken: ${SLACK_APP_TOKEN}'],
    replies: true,
    variables: {
      SLACK_BOT_TOKEN: 'xoxb-..., under OAuth & Permissions',
      SLACK_APP_TOKEN: 'xapp-..., with connections:write, under Basic Information',
    },
    before: [
      'Create an app at https://api.slack.com/apps and install it in a workspace. Its manifest is in',
      '  node_modules/hawser/docs/platforms/slack.md',
    ],
    after: ['Then send it a direct message, or invite it to a channel and write there.'],
  },
  telegram: {
    options: ['token: ${TELEGRAM_TOKEN}', 'hearBots: false'],
    replies: true,
    variables: { TELEGRAM_TOKEN: 'the token that @BotFather gives you for /newbot' },
    after: ['Then write to it in a private chat.'],
  },
  webhook: {
    options: [
      'port: ${WEBHOOK_PORT:-8080}',
      'scheme: standard # or github, or stripe',
      'secret: ${WEBHOOK_SECRET}',
    ],
    replies: false,
    variables: {
      WEBHOOK_SECRET: "the signing secret in the sender's webhook settings",
      WEBHOOK_PORT: 'only for a port other than 8080',
    },
    before: ['If the sender is GitHub or Stripe, change "scheme" in hawser.yaml.'],
    after: [
      'It prints each signed event. It listens on 127.0.0.1 in plain HTTP, so give a distant',
      'sender the address of a proxy in front of it.',
    ],
  },
};
