import { expect, it, vi } from 'vitest';
import { createIntake } from '../../src/adapter-kit/inbound.ts';
import { OptionsError } from '../../src/core/options.ts';

const message = { id: '1', conversation: { id: 'c' }, text: 'hi' };
const move = { cursor: '7' };
const failure = (code: string) => Object.assign(new Error(code), { code });

function setUp(admitError?: Error, redelivers = false) {
  const ingress = {
    admit: vi.fn(async () => admitError && Promise.reject(admitError)),
    setAside: vi.fn(async () => {}),
    advance: vi.fn(async () => {}),
    admitEvent: vi.fn(async () => admitError && Promise.reject(admitError)),
    skip: vi.fn(),
  };
  const warn = vi.fn();
  const intake = createIntake({ ingress, logger: { warn } } as never, { redelivers });
  return { ingress, warn, intake };
}

it('logs an event that cannot be read, and moves the cursor past it', async () => {
  const { intake, ingress, warn } = setUp();
  const read = intake.read(() => JSON.parse('{'), { type: 'x' });
  expect(await intake.store(read, move)).toBe(false);
  expect(warn.mock.calls).toMatchObject([
    [expect.stringContaining('could not be read'), { type: 'x' }],
  ]);
  expect(ingress.advance).toHaveBeenCalledWith(move);
});

it('does the same for a message that the inbox finds invalid', async () => {
  const { intake, ingress, warn } = setUp(new OptionsError('no id'), true);
  expect(await intake.store(message, move)).toBe(false);
  expect(warn).toHaveBeenCalledOnce();
  expect(ingress.advance).toHaveBeenCalledWith(move);
});

it.each([new OptionsError('no id'), failure('too_large')])(
  'logs and counts each chat event that is refused with %s, and moves the cursor past it',
  async (error) => {
    const { intake, ingress, warn } = setUp(error, true);
    await intake.storeEvents([{}, {}] as never, move);
    expect([warn.mock.calls.length, ingress.skip.mock.calls]).toEqual([2, [[], []]]);
    expect(ingress.advance).toHaveBeenLastCalledWith(move);
  },
);

it('passes on the refusal of any of the events that one cursor stands for', async () => {
  const error = failure('backlog_full');
  const { intake, ingress } = setUp();
  ingress.admitEvent.mockRejectedValueOnce(error);
  await expect(intake.storeEvents([{}, {}] as never, move)).rejects.toBe(error);
  ingress.admitEvent.mockRejectedValueOnce(error);
  await expect(intake.storeEvents([{}, {}] as never)).resolves.toBeUndefined();
});

it("counts an event whose warning is the adapter's own", () => {
  const { ingress } = setUp();
  const intake = createIntake({ ingress } as never, { redelivers: true, onUnreadable() {} });
  intake.read(() => JSON.parse('{'));
  expect(ingress.skip).toHaveBeenCalledOnce();
});

it('sets aside a message that is too large', async () => {
  const error = failure('too_large');
  const { intake, ingress } = setUp(error, true);
  expect(await intake.store(message)).toBe(false);
  expect(ingress.setAside).toHaveBeenCalledWith(message, error, {});
});

it("passes on the store's refusal only if the source can offer the event again", async () => {
  const error = failure('backlog_full');
  await expect(setUp(error, true).intake.store(message)).rejects.toBe(error);
  await expect(setUp(error).intake.store(message, move)).rejects.toBe(error);
  expect(await setUp(error).intake.store(message)).toBe(false);
  expect(await setUp().intake.store(message)).toBe(true);
});
