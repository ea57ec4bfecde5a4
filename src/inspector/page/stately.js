// Relays the bot's inspection events to the inspector in the frame, and to no other origin.
const frame = document.querySelector('iframe');
let origin;
let stream;

function connect(isReady) {
  stream?.close();
  stream = new EventSource('stately-stream');
  stream.addEventListener('address', ({ data }) => {
    if (isReady) return;
    stream.close();
    frame.src = JSON.parse(data);
    origin = new URL(frame.src).origin;
  });
  stream.addEventListener('inspection', ({ data }) => {
    if (!isReady) return;
    for (const event of JSON.parse(data)) frame.contentWindow.postMessage(event, origin);
  });
}

// A new stream begins with the whole tree, which is what an inspector that has just loaded needs.
addEventListener('message', (message) => {
  if (message.origin === origin && message.data?.type === '@statelyai.connected') connect(true);
});
connect(false);
