import { defineAdapter, expandEndpointConfigs } from 'hawser';
import { describe, expect, it, vi } from 'vitest';
import { z } from 'zod';
import { silentLogger } from '../../src/core/logger.ts';

const create = () => ({});
const chat = defineAdapter({
  id: 'chat',
  capabilities: ['inbound', 'outbound', 'inbound'],
  schema: z.object({ url: z.url(), port: z.number().default(80) }),
  create,
});

describe('defineAdapter', () => {
  it('returns a frozen callable that shows its id, capabilities and schema', () => {
    expect([chat, chat.capabilities].map(Object.isFrozen)).toEqual([true, true]);
    expect(chat.id).toBe('chat');
    expect(chat.capabilities).toEqual(['inbound', 'outbound']);
    expect(chat.schema).toBeInstanceOf(z.ZodObject);
  });

  it.each([
    [{ id: 'a~b' }, /id: must be/],
    [{ capabilities: [] }, /capabilities: must list/],
    [{ capabilities: ['sideways'] }, /capabilities\[0\]/],
    [{ create: 1 }, /create: must be a function/],
    [{ schema: {} }, /schema: must be a Standard Schema/],
    [{ shema: {} }, /Did you mean "schema"/],
  ])('refuses %j', (change, message) => {
    const define = () =>
      defineAdapter({ id: 'a', capabilities: ['inbound'], create, ...change } as never);
    expect(define).toThrow(TypeError);
    expect(define).toThrow(message);
  });

  it("plans each endpoint with the schema's output and its name, frozen", async () => {
    const plans = await chat({
      url: 'ws://shared',
      endpoints: [{ name: 'a' }, { name: 'b', port: 1 }],
    }).plan(silentLogger);
    expect(plans.map(({ id, config }) => [id, config])).toEqual([
      ['chat~a', { name: 'a', url: 'ws://shared', port: 80 }],
      ['chat~b', { name: 'b', url: 'ws://shared', port: 1 }],
    ]);
    expect(Object.isFrozen(plans[0].config)).toBe(true);
  });

  it('leaves a placeholder in a config from code as it was written', async () => {
    const plain = defineAdapter({ id: 'plain', capabilities: ['inbound'], create });
    const [plan] = await plain({ greeting: '${PATH}' }).plan(silentLogger);
    expect(plan.config).toEqual({ name: 'default', greeting: '${PATH}' });
  });

  it('throws at the call, pointing once at where each bad value was written', () => {
    const endpoints = [{ name: 'a' }, { name: 'b', port: 'x' as never }];
    expect(() => chat({ url: 'nonsense', endpoints })).toThrow(
      /^chat: url: Invalid URL; endpoints\[1\]\.port: [^;]+$/,
    );
  });

  it("takes an entry's undefined as not given", async () => {
    const endpoints = [{ name: 'a', port: undefined }];
    const [plan] = await chat({ url: 'ws://shared', port: 1, endpoints }).plan(silentLogger);
    expect(plan.config.port).toBe(1);
    expect(() => chat({ url: 'ws://shared', port: 'x', endpoints })).toThrow(/^chat: port:/);
  });

  it('hides a credential that its schema quotes', () => {
    const token = z
      .string()
      .superRefine((given, context) => context.addIssue(`${given} is too long`));
    const schema = z.object({ token });
    const quoting = defineAdapter({ id: 'q', capabilities: ['inbound'], schema, create });
    expect(() => quoting({ token: 'hunter2' })).toThrow('q: token: *** is too long');
    expect(() => quoting({ endpoints: [{ name: 'a', token: 'hunter2' }] })).toThrow(
      'q: endpoints[0].token: *** is too long',
    );
  });

  it('rejects the plan when an asynchronous schema refuses', async () => {
    const schema = z.object({ token: z.string().refine(async () => false, 'was revoked') });
    const slow = defineAdapter({ id: 'slow', capabilities: ['inbound'], schema, create });
    const instance = slow({ token: 'x' });
    await expect(instance.plan(silentLogger)).rejects.toThrow('slow: token: was revoked');
  });

  it("warns the runtime's logger of a repeated name", async () => {
    const warn = vi.fn();
    const instance = chat({ url: 'ws://a', endpoints: [{ name: 'a' }, { name: 'a', port: 1 }] });
    const plans = await instance.plan({ ...silentLogger, warn });
    expect(plans.map((plan) => plan.config.port)).toEqual([80]);
    expect(warn.mock.calls).toEqual([
      [expect.stringContaining('name is taken'), { endpoint: 'chat~a', at: 'endpoints[1]' }],
    ]);
  });
});

describe('expandEndpointConfigs', () => {
  it.each([
    [undefined, 'default'],
    [{ endpoints: [] }, 'default'],
    [{ name: 'solo' }, 'solo'],
  ])('gives one endpoint for %j', (config, name) => {
    expect(expandEndpointConfigs('x', config)).toMatchObject([{ id: `x~${name}`, name }]);
  });

  it('overlays each entry one level deep, in order', () => {
    const expanded = expandEndpointConfigs('x', {
      name: 'ignored',
      headers: { a: 1, b: 2 },
      endpoints: [{ name: 'z', headers: { a: 3 } }, { name: 'y' }],
    });
    expect(expanded.map(({ config }) => config)).toEqual([
      { name: 'z', headers: { a: 3 } },
      { name: 'y', headers: { a: 1, b: 2 } },
    ]);
    expect(expanded.every(({ config }) => Object.isFrozen(config))).toBe(true);
  });

  it.each([
    [{ endpoints: {} }, 'x: endpoints: must be a list'],
    [{ endpoints: [{ name: 'a' }, 'b'] }, 'x: endpoints[1]: must be an object'],
    [{ endpoints: [{}] }, 'x: endpoints[0].name: must be'],
    [{ endpoints: [{ name: 'a~b' }] }, 'x: endpoints[0].name: must be'],
    [{ endpoints: [{ name: 'a\0' }] }, 'x: endpoints[0].name: must be'],
    [{ name: '' }, 'x: name: must be'],
  ])('locates the fault in %j', (config, message) => {
    expect(() => expandEndpointConfigs('x', config)).toThrow(TypeError);
    expect(() => expandEndpointConfigs('x', config)).toThrow(message);
  });
});
