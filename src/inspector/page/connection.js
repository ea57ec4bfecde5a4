// Reads the stream of frames, and says in the header when the page is out of date.
import { byId, date, update } from './dom.js';

/** The server sends something every second. */
const SILENCE_MS = 3500;
const TICK_MS = 500;
const REFUSED_RETRY_MS = 2000;

/** `subject` is what the page calls the process that it shows. Call `connect` again when `query` changes. */
export function createConnection({ subject, frames, query, receive, draw }) {
  let stream;
  /** `disconnected` or `refused`, from the stream's failure until its next frame. */
  let streamError;
  let lastFrameAt = performance.now();
  let lastFrameDate = Date.now();
  let isDrawDue = false;
  let retryTimer;

  /** If the page is out of date, a label and an explanation for the header. */
  function findProblem() {
    const since = [' This is how it stood at ', date(lastFrameDate), '.'];
    if (streamError === 'refused')
      return ['Refused', `Open the address that the ${subject} printed when it started.`];
    if (streamError) return ['Disconnected', `The ${subject} is not answering.`, ...since];
    if (performance.now() - lastFrameAt < SILENCE_MS) return undefined;
    return ['Not answering', `The ${subject} is frozen or very busy.`, ...since];
  }

  function showStatus(tone, words, summary) {
    const [problem, ...explanation] = findProblem() ?? [];
    document.body.classList.toggle('lost', problem !== undefined);
    byId('state').className = `pill ${problem ? 'bad' : tone}`;
    // Unlike other text, this changes even while it is selected.
    if (byId('state').textContent !== (problem ?? words))
      byId('state').textContent = problem ?? words;
    update(byId('summary'), problem ? explanation : summary);
  }

  function drawNow() {
    isDrawDue = false;
    draw();
  }

  function onFrame(name, value) {
    [streamError, lastFrameAt, lastFrameDate] = [undefined, performance.now(), Date.now()];
    receive(name, value);
    if (!isDrawDue) requestAnimationFrame(drawNow);
    isDrawDue = true;
  }

  function connect() {
    stream?.close();
    clearTimeout(retryTimer);
    // A tab that nobody can see asks nothing of the server.
    if (document.hidden) return;
    const own = (stream = new EventSource(`stream?${query()}`));
    for (const name of frames) {
      own.addEventListener(name, ({ data }) => own === stream && onFrame(name, JSON.parse(data)));
    }
    own.onerror = () => {
      // A browser gives up on a refusal, but the next server on this port may have the right token.
      const isRefused = own.readyState === EventSource.CLOSED;
      if (isRefused) retryTimer = setTimeout(connect, REFUSED_RETRY_MS);
      streamError = isRefused ? 'refused' : 'disconnected';
      drawNow();
    };
  }

  document.onvisibilitychange = () => {
    if (!document.hidden && !document.body.classList.contains('lost'))
      lastFrameAt = performance.now();
    connect();
  };
  // Redraws without a frame too, to show a silent server, and changes that a text selection held back.
  setInterval(() => document.hidden || drawNow(), TICK_MS);

  return { connect, showStatus };
}
