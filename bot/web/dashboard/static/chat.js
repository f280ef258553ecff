// The playground. The server draws every message; what someone has just typed is set as text, never as HTML.

const find = (selector, within = document) => within.querySelector(selector);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const newKey = () => [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
const entryOf = (id) => document.getElementById(`entry-${id}`);

const chat = find("#chat");
const scroller = find("#scroller");
const transcript = find("#transcript");
const composer = find("#composer");
const { text: box, someone_else: otherName, to_bot: toBot } = composer.elements;

const RETRY_MS = [300, 1000, 2000, 5000];
const SILENCE_MS = 20_000; // the server sends something every few seconds
const MOST_STREAMS = 3; // of a browser's six connections to one host
const POLL_MS = 2000;
const NEAR_THE_END = 48; // pixels

const retryPause = (failures) => pause(RETRY_MS[Math.min(failures, RETRY_MS.length - 1)]);

function showConnection(state) {
  for (const each of find("#connection").children) each.hidden = each.dataset.state !== state;
}

// What is kept in the browser. Storage may be full or forbidden, and then it is kept only as long as the page.

function load(area, name) {
  try {
    return JSON.parse(window[area].getItem(`${chat.dataset.storage} ${name}`));
  } catch {
    return null;
  }
}

function store(area, name, value) {
  try {
    window[area].setItem(`${chat.dataset.storage} ${name}`, JSON.stringify(value));
  } catch {}
}

// The transcript. The scroller runs backwards, so that its end is at 0 and stays in view without a script.

const isAtTheEnd = () => scroller.scrollTop > -NEAR_THE_END;
const goToTheEnd = () => scroller.scrollTo({ top: 0 });

function update(html) {
  const fresh = find("#transcript", new DOMParser().parseFromString(html, "text/html"));
  const order = JSON.parse(fresh.dataset.order).map((id) => `entry-${id}`);
  const wanted = new Set(["older", ...order]);
  keepingThePlace(() => {
    const lastBefore = transcript.lastElementChild;
    const finished = [...fresh.children].filter(replaceIfChanged);
    for (const each of [...transcript.children]) if (!wanted.has(each.id)) each.remove();
    let previous = find("#older");
    for (const each of order.map((id) => document.getElementById(id))) {
      if (previous.nextElementSibling !== each) previous.after(each);
      previous = each;
    }
    const isOlder = (each) => each.isNew && lastBefore.compareDocumentPosition(each) === Node.DOCUMENT_POSITION_PRECEDING;
    announce(finished.filter((each) => !isOlder(each) || each === transcript.lastElementChild));
    drawOutbox();
  });
  loadOlderIfNear();
}

/** Puts an entry into the page, and tells whether it is news. One that is the same stays, with its focus and sound. */
function replaceIfChanged(entry) {
  const old = document.getElementById(entry.id);
  if (old?.isEqualNode(entry)) return false;
  const focused = old?.contains(document.activeElement) ? document.activeElement : null;
  entry.isNew = !old;
  if (old) old.replaceWith(entry);
  else transcript.append(entry);
  if (focused) {
    const usable = [...entry.querySelectorAll("button:enabled")];
    (usable.find((each) => each.value === focused.value) ?? usable[0] ?? scroller).focus({ preventScroll: true });
  }
  return entry.matches(".entry-bot, .entry-answer, :has(.notice)") && !entry.hasAttribute("aria-busy");
}

/** Makes a change without moving what the reader is looking at. */
function keepingThePlace(change) {
  if (isAtTheEnd()) return change(), goToTheEnd();
  const top = (id) => find(".message", document.getElementById(id) ?? new DocumentFragment())?.getBoundingClientRect().top;
  const edge = scroller.getBoundingClientRect().top;
  const anchor = [...transcript.querySelectorAll("article")].find((each) => each.getBoundingClientRect().bottom > edge);
  const before = top(anchor?.id);
  change();
  scroller.scrollTop += top(anchor?.id) - before || 0;
}

/** Tells a screen reader of whole replies, and not of each word as it streams. */
function announce(entries) {
  const last = entries.at(-1);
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
  if (link) event.preventDefault(), loadOlder(link);
  if (event.detail > 1 && event.target.closest("button:not(.sign), .redo")) event.preventDefault(); // a double click
});

find("#latest").addEventListener("click", () => (goToTheEnd(), box.focus()));

// The stream. Only the tabs that were used last keep theirs open: other visible ones poll, and hidden ones rest.
// It is read with fetch, because EventSource can tell neither an ended sign-in nor a dead connection.

const tabs = new BroadcastChannel("kith chat streams");
const thisTab = newKey();
const usedLater = new Set();
let following = new AbortController();

async function follow() {
  following.abort();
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
    await (polls ? pause(POLL_MS) : retryPause(failures));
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
  const wasPolling = usedLater.size >= MOST_STREAMS;
  usedLater.clear();
  tabs.postMessage({ tab: thisTab, streams: true });
  if (wasPolling || following.signal.aborted) follow();
}

function rest() {
  following.abort();
  tabs.postMessage({ tab: thisTab, streams: false });
}

tabs.addEventListener("message", ({ data: { tab, streams } }) => {
  const before = usedLater.size;
  if (streams) usedLater.add(tab);
  else usedLater.delete(tab);
  if (before < MOST_STREAMS && usedLater.size >= MOST_STREAMS) follow();
});

document.addEventListener("visibilitychange", () => (document.hidden ? rest() : takeAStream()));
window.addEventListener("pagehide", rest);
window.addEventListener("pageshow", takeAStream);
window.addEventListener("focus", takeAStream);
window.addEventListener("online", follow);

// The outbox. A message stays in it until the server has it, and its key lets the server drop a repeat.

const outbox = load("localStorage", "outbox") ?? [];
const unseen = new Map(outbox.map((each) => [each.key, each])); // not in the transcript yet
let isSending = false;

function send(message) {
  outbox.push(message);
  unseen.set(message.key, message);
  store("localStorage", "outbox", [...(load("localStorage", "outbox") ?? []), message]);
  drawOutbox();
  goToTheEnd();
  flush();
}

async function flush() {
  if (isSending) return;
  isSending = true;
  for (let failures = 0; outbox.length; ) {
    const [message] = outbox;
    const answer = await post(message);
    if (!answer) {
      await retryPause(failures++);
      continue;
    }
    failures = 0;
    outbox.shift();
    store("localStorage", "outbox", (load("localStorage", "outbox") ?? []).filter(({ key }) => key !== message.key));
    if (answer.problem || answer.is_command) unseen.delete(message.key); // not every command leaves an entry
    if (answer.problem) handBack(message.text, answer.problem);
    drawOutbox();
  }
  isSending = false;
}

/** Returns the server's answer, or null if the same is to be sent again later. */
async function post(fields) {
  const body = new URLSearchParams({ ...fields, csrf: composer.elements.csrf.value, scripted: "on" });
  try {
    const response = await fetch(composer.action, { method: "POST", body, redirect: "manual" });
    if (response.headers.get("Content-Type")?.includes("json") && response.ok) return await response.json();
    if (response.type === "opaqueredirect" || [401, 403].includes(response.status)) showConnection("signed-out");
    else if (response.status <= 500) return { problem: composer.dataset.failed };
  } catch {}
  return null;
}

function drawOutbox() {
  for (const key of unseen.keys()) if (entryOf(key)) unseen.delete(key);
  const bubbles = [...unseen.values()].map(({ speaker, text }) => {
    const bubble = find("#unsent").content.cloneNode(true);
    find(".avatar", bubble).textContent = [...speaker][0]?.toUpperCase();
    find("b", bubble).textContent = speaker;
    find(".said", bubble).textContent = text;
    return bubble;
  });
  find("#outbox").replaceChildren(...bubbles);
}

function showProblem(problem) {
  Object.assign(find("#problem"), { textContent: problem, hidden: !problem });
}

function handBack(text, problem) {
  showProblem(problem);
  box.value = [text, box.value].filter(Boolean).join("\n");
  typed();
}

// The composer

const radios = () => [...composer.querySelectorAll("[name=speaker]")];
const speaker = () => otherName.value.trim() || radios().find((each) => each.checked)?.value;

function pick(name) {
  let radio = radios().find((each) => each.value.toLowerCase() === name.toLowerCase());
  if (!radio) {
    const pill = find(".pill").cloneNode(true);
    radio = find("input", pill);
    radio.value = find("span", pill).textContent = name;
    otherName.before(pill);
  }
  radio.checked = true;
  otherName.value = "";
}

/** This tab's own draft comes first. The shared one is for a new tab, as after signing in by a link. */
function restoreDraft() {
  const draft = load("sessionStorage", "draft") ?? load("localStorage", "draft");
  if (!draft) return;
  pick(draft.speaker);
  [box.value, otherName.value, toBot.checked] = [box.value || draft.text, draft.otherName, draft.toBot];
}

function typed() {
  const picked = radios().find((each) => each.checked).value;
  const draft = { text: box.value, speaker: picked, otherName: otherName.value, toBot: toBot.checked };
  for (const area of ["sessionStorage", "localStorage"]) store(area, "draft", draft);
  fitBox();
  suggest();
}

function fitBox() {
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight + box.offsetHeight - box.clientHeight}px`;
}

composer.addEventListener("input", typed);

find("#speakers").addEventListener("click", ({ target }) => {
  if (target.name === "speaker") pick(target.value), typed(); // even the one who was picked before
});

otherName.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.isComposing) event.preventDefault(), box.focus();
});

composer.addEventListener("submit", async (event) => {
  event.preventDefault();
  showProblem("");
  if (event.submitter?.name === "pressed") return press(event.submitter.value);
  if (!box.value.trim()) return;
  pick(speaker());
  send({ key: newKey(), speaker: speaker(), text: box.value.trim(), to_bot: toBot.checked ? "on" : "" });
  box.value = "";
  typed();
  box.focus();
});

/** A button does not wait in the outbox: Stop is for now, and not for whenever the connection is back. */
async function press(pressed) {
  const answer = await post({ key: newKey(), speaker: speaker(), pressed });
  showProblem(answer ? (answer.problem ?? "") : composer.dataset.failed);
}

// Suggestions for commands

const commands = find("#commands");
const suggested = () => (commands.hidden ? [] : [...commands.children].filter((each) => !each.hidden));

function suggest() {
  const line = box.value.toLowerCase();
  for (const each of commands.children) {
    each.hidden = !(each.dataset.line.startsWith(line) || line.startsWith(`${each.dataset.line} `));
  }
  commands.hidden = !line.startsWith("/") || line.includes("\n") || !find("li:not([hidden])", commands);
  highlight(null);
}

function highlight(option) {
  find("[aria-selected]", commands)?.removeAttribute("aria-selected");
  option?.setAttribute("aria-selected", "true");
  option?.scrollIntoView({ block: "nearest" });
  box.setAttribute("aria-activedescendant", option?.id ?? "");
}

function complete(option) {
  if (!box.value.toLowerCase().startsWith(`${option.dataset.line} `)) box.value = `${option.dataset.line} `;
  typed();
  box.focus();
}

commands.addEventListener("click", ({ target }) => target.closest("li") && complete(target.closest("li")));

box.addEventListener("keydown", (event) => {
  if (event.isComposing || event.keyCode === 229 || event.shiftKey) return; // 229: Safari's end of a composition
  const options = suggested();
  const chosen = find("[aria-selected]", commands);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && options.length) highlight(options.at((Math.max(options.indexOf(chosen), -step) + step) % options.length));
  else if (event.key === "Escape" && options.length) (commands.hidden = true), highlight(null);
  else if (event.key === "Tab" && options[0]?.dataset.line.startsWith(box.value)) complete(chosen ?? options[0]);
  else if (event.key === "Enter" && chosen) complete(chosen);
  else if (event.key === "Enter") box.value.trim() && composer.requestSubmit();
  else return;
  event.preventDefault();
});

// The list of chats closes like a menu.

document.addEventListener("click", ({ target }) => target.closest("#chats") || (find("#chats").open = false));
document.addEventListener("keydown", ({ key }) => key === "Escape" && (find("#chats").open = false));

box.required = false; // or the second click of a double click would ask for more words
restoreDraft();
fitBox();
drawOutbox();
flush();
following.abort();
takeAStream();
