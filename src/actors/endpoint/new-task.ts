/** Calls back in a later task of a browser's event loop. A hidden page may hold a timer back for a minute, but not a message. */
export function inNewTask(callback: () => void): void {
  const { port1, port2 } = new MessageChannel();
  (port1 as unknown as { onmessage: () => void }).onmessage = () => {
    port1.close();
    callback();
  };
  port2.postMessage(0);
}
