/** What application code throws. A failure whose text can be read says `SAYS` somewhere in it. */
export const SAYS = 'the service said no';

function revokedProxy() {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  return proxy;
}

function withThrowingGetters(error: Error) {
  for (const key of ['stack', 'message', 'name', 'code', 'cause']) {
    Object.defineProperty(error, key, {
      get() {
        throw new Error(`${key} cannot be read`);
      },
    });
  }
  return error;
}

function ownCause(error: Error) {
  error.cause = error;
  return error;
}

export const READABLE = {
  error: () => new Error(SAYS),
  string: () => SAYS,
  plainObject: () => ({ status: 500, message: SAYS }),
  listMessage: () => Object.assign(new Error('CRM'), { message: [SAYS] }),
  caused: () => new TypeError('fetch failed', { cause: new Error(SAYS) }),
  aggregate: () => new AggregateError([new Error(SAYS)]),
  cyclic: () => ownCause(new Error(SAYS)),
  frozen: () => Object.freeze(new Error(SAYS)),
  // Hawser has errors of its own with these codes.
  notAllowed: () => Object.assign(new Error(SAYS), { code: 'not_allowed' }),
  timeout: () => Object.assign(new Error(SAYS), { code: 'timeout' }),
};

export const THROWN = {
  ...READABLE,
  undefined: () => undefined,
  null: () => null,
  symbol: () => Symbol('no'),
  bigint: () => 1n,
  noPrototype: () => Object.create(null),
  revokedProxy,
  throwingGetters: () => withThrowingGetters(new Error(SAYS)),
};

export type Shape = keyof typeof THROWN;
