// Keeps the playground's transcript up to date. The server draws every entry. composer.js does the sending.

const find = (selector, within = document) => within.querySelector(selector);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const chat = find("#chat");
const scroller = find("#scroller");
const transcript = find("#transcript");

const RETRY_MS = [300, 1000, 2000, 5000];
const SILENCE_MS = 20_000; // the server sends something every few seconds
const MOST_STREAMS = 3; // of a browser's six connections to one host
const POLL_MS = 2000;
const NEAR_THE_END = 48; // pixels

function showConnection(state) {
  for (const each of find("#connection").children) each.hidden = each.dataset.state !== state;
}

// The transcript. The scroller runs backwards, so that its end is at 0 and stays in view without a script.

const isAtTheEnd = () => scroller.scrollTop > -NEAR_THE_END;
const goToTheEnd = () => scroller.scrollTo({ top: 0 });

function update(html) {
  const fresh = find("#transcript", new DOMParser().parseFromString(html, "text/html"));
  const order = ["older", ...JSON.parse(fresh.dataset.order).map((id) => `entry-${id}`)];
  const firstKnown = order.findIndex((id, index) => index > 0 && document.getElementById(id));
  const loadedAbove = new Set(order.slice(0, Math.max(firstKnown, 1)));
  const wanted = new Set(order);
  const focused = document.activeElement;
  const focusedEntry = focused.closest("#transcript > *");
  keepingThePlace(() => {
    const changed = [...fresh.children].filter((each) => !each.isEqualNode(document.getElementById(each.id)));
    for (const each of changed) {
      const old = document.getElementById(each.id);
      if (old) patch(old, each);
      else transcript.append(each);
    }
    for (const each of [...transcript.children]) if (!wanted.has(each.id)) each.remove();
    const entries = order.map((id) => document.getElementById(id));
    for (const [index, each] of entries.slice(1).entries()) {
      if (each.previousElementSibling !== entries[index]) entries[index].after(each);
    }
    announce(changed.filter(({ id }) => !loadedAbove.has(id)).map(({ id }) => document.getElementById(id)));
    chat.dispatchEvent(new Event("drawn"));
  });
  if (focusedEntry && !focused.isConnected) keepFocusNear(focused, document.getElementById(focusedEntry.id));
  loadOlderIfNear();
}

/** Changes only the nodes that differ, so that a click on Stop, a selection or a sound outlasts the next word. */
function patch(old, fresh) {
  if (old.isEqualNode(fresh) || old.matches?.(".editor[open]")) return; // someone may be typing there
  const isAlike = old.cloneNode().isEqualNode(fresh.cloneNode());
  if (!isAlike) return old.replaceWith(fresh);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, index) => (olds[index] ? patch(olds[index], child) : old.append(child)));
  for (const child of olds.slice(freshes.length)) child.remove();
}

/** Gives the keyboard somewhere to go on from, when its button has been replaced. */
function keepFocusNear(lost, entry) {
  const usable = [...(entry?.querySelectorAll("button:enabled") ?? [])];
  (usable.find((each) => each.value === lost.value) ?? usable[0] ?? scroller).focus({ preventScroll: true });
}

/** Makes a change without moving what the reader is looking at. */
function keepingThePlace(change) {
  if (isAtTheEnd()) {
    change();
    return goToTheEnd();
  }
  const top = (id) => find(".message", document.getElementById(id) ?? new DocumentFragment())?.getBoundingClientRect().top;
  const edge = scroller.getBoundingClientRect().top;
  const anchor = [...transcript.querySelectorAll("article")].find((each) => each.getBoundingClientRect().bottom > edge);
  const before = top(anchor?.id);
  change();
  scroller.scrollTop += top(anchor?.id) - before || 0;
}

/** Tells a screen reader of whole replies, and not of each word as it streams. */
function announce(entries) {
  const last = entries.findLast((each) => each.matches(":is(.entry-bot, :has(.notice)):not([aria-busy])"));
  if (last) find("#announcer").textContent = `${find("b", last).textContent}: ${find(".content", last).innerText}`;
}

function loadOlderIfNear() {
  const link = find("#older [data-from]");
  if (link && link.getBoundingClientRect().bottom > scroller.getBoundingClientRect().top - 200) loadOlder(link);
}

function loadOlder(link) {
  if (chat.dataset.from === link.dataset.from) return;
  chat.dataset.from = link.dataset.from;
  follow();
}

scroller.addEventListener("scroll", () => {
  find("#latest").hidden = isAtTheEnd();
  loadOlderIfNear();
});

scroller.addEventListener("click", (event) => {
  const link = event.target.closest("[data-from]:not(#chat)");
  const isRepeat = event.detail > 1 && event.target.closest("button:not(.sign), .redo"); // of a double click
  if (link || isRepeat) event.preventDefault();
  if (link) loadOlder(link);
});

find("#latest").addEventListener("click", () => {
  goToTheEnd();
  scroller.focus();
});

// The stream. Only the tabs that were used last keep theirs open: other visible ones poll, and hidden ones rest.
// It is read with fetch, because EventSource can tell neither an ended sign-in nor a dead connection.

const tabs = new BroadcastChannel("kith chat streams");
const thisTab = Math.random();
const usedLater = new Set();
let following = null;

async function follow() {
  following?.abort();
  const { signal } = (following = new AbortController());
  for (let failures = 0; !signal.aborted && !document.hidden; ) {
    const polls = usedLater.size >= MOST_STREAMS;
    let state = "offline";
    try {
      const response = await connect(signal, polls);
      if (response.type === "opaqueredirect") state = "signed-out";
      for await (const html of response.events ?? []) {
        failures = 0;
        showConnection("live");
        update(html);
      }
    } catch (error) {
      if (!(error instanceof TypeError || error instanceof DOMException)) throw error;
      failures ||= 1;
    }
    if (signal.aborted) return;
    if (failures || state === "signed-out") showConnection(state);
    await pause(polls ? POLL_MS : RETRY_MS[Math.min(failures, RETRY_MS.length - 1)]);
    failures += 1;
  }
}

async function connect(signal, polls) {
  const connection = new AbortController();
  const close = () => connection.abort();
  let watchdog = setTimeout(close, SILENCE_MS);
  signal.addEventListener("abort", close, { signal: connection.signal });

  async function* events(body) {
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    try {
      for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
        clearTimeout(watchdog);
        watchdog = setTimeout(close, SILENCE_MS);
        const lines = (rest + chunk.value).split("\n");
        rest = lines.pop();
        for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice("data: ".length));
      }
    } finally {
      close();
    }
  }

  const address = `${chat.dataset.events}&from=${chat.dataset.from}`;
  const headers = polls ? {} : { Accept: "text/event-stream" };
  const response = await fetch(address, { headers, redirect: "manual", signal: connection.signal });
  return { type: response.type, events: response.ok ? events(response.body) : null };
}

function takeAStream() {
  if (document.hidden) return;
  const wasPolling = usedLater.size >= MOST_STREAMS;
  usedLater.clear();
  tabs.postMessage({ tab: thisTab, streams: true });
  if (wasPolling || !following) follow();
}

function rest() {
  following?.abort();
  following = null;
  tabs.postMessage({ tab: thisTab, streams: false });
}

tabs.addEventListener("message", ({ data: { tab, streams } }) => {
  const before = usedLater.size;
  if (streams) usedLater.add(tab);
  else usedLater.delete(tab);
  if (following && before < MOST_STREAMS && usedLater.size >= MOST_STREAMS) follow();
});

document.addEventListener("visibilitychange", () => (document.hidden ? rest() : takeAStream()));
window.addEventListener("pagehide", rest);
window.addEventListener("pageshow", takeAStream);
window.addEventListener("focus", takeAStream);
window.addEventListener("online", () => following && follow());

// The list of chats closes like a menu.

document.addEventListener("click", ({ target }) => {
  if (!target.closest("#chats")) find("#chats").open = false;
});

document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") find("#chats").open = false;
});

takeAStream();
