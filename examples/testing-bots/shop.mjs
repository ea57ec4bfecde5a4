/** @param {{ charge(order: { key: string, items: string[] }): Promise<unknown> }} payments */
export function createShop(payments) {
  /**
   * @param {import('hawser').TurnMessage} message
   * @param {import('hawser').Turn<string[]>} turn
   */
  return async function onMessage(message, turn) {
    const basket = turn.state ?? [];
    if (message.text !== 'pay') {
      turn.state = [...basket, message.text];
      return turn.reply(`${turn.state.length} in your basket`);
    }
    // A handler may run again, so an effect outside the turn needs a key.
    await payments.charge({ key: message.key, items: basket });
    turn.state = undefined;
    turn.reply(`Paid for ${basket.join(' and ')}`);
  };
}
