// Sends what is typed into the playground, and keeps it until the server has it. It is set as text, never as HTML.

const find = (selector, within = document) => within.querySelector(selector);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const newKey = () => [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

const composer = find("#composer");
const { text: box, someone_else: otherName, to_bot: toBot } = composer.elements;

const RETRY_MS = [300, 1000, 2000, 5000];

// What is kept in the browser has the name and the shape of a form's draft, so that forms.js drops it at sign-out.
// Storage may be full or forbidden, and then it lasts only as long as the page.

const storageKey = (name) => `kith.draft ${composer.getAttribute("action")} ${name}`;

function load(area, name) {
  try {
    return JSON.parse(window[area].getItem(storageKey(name))).value;
  } catch {
    return null;
  }
}

const WITH_A_KEY = /^\W*model\s+(key|mykey|secret)\b/i; // commands that are never kept in the browser

function store(area, name, value) {
  const mayBeKept = ({ text }) => !WITH_A_KEY.test(text);
  const kept = Array.isArray(value) ? value.filter(mayBeKept) : mayBeKept(value) ? value : { ...value, text: "" };
  try {
    window[area].setItem(storageKey(name), JSON.stringify({ at: Date.now(), value: kept }));
  } catch {}
}

// The outbox. A message stays in it until the server has it, and its key lets the server drop a repeat.

const outbox = load("localStorage", "outbox") ?? [];
const unseen = new Map(outbox.map((each) => [each.key, each])); // not in the transcript yet
let isSending = false;

function send(message) {
  outbox.push(message);
  unseen.set(message.key, message);
  store("localStorage", "outbox", [...(load("localStorage", "outbox") ?? []), message]);
  drawOutbox();
  find("#scroller").scrollTo({ top: 0 });
  flush();
}

async function flush() {
  if (isSending) return;
  isSending = true;
  for (let failures = 0; outbox.length; ) {
    const [message] = outbox;
    const answer = await post(message);
    if (!answer) {
      await pause(RETRY_MS[Math.min(failures++, RETRY_MS.length - 1)]);
      continue;
    }
    failures = 0;
    outbox.shift();
    store("localStorage", "outbox", (load("localStorage", "outbox") ?? []).filter(({ key }) => key !== message.key));
    if (answer.problem || answer.is_command) unseen.delete(message.key); // not every command leaves an entry
    if (answer.problem) handBack(message.text, answer.problem);
    if (answer.has_failed && !box.value) offerForCorrection(message.text);
    drawOutbox();
  }
  isSending = false;
}

/** Returns the server's answer, or null if the same is to be sent again later. */
async function post(fields) {
  if (!find("[data-state=signed-out]").hidden) return null;
  const body = new URLSearchParams({ ...fields, csrf: composer.elements.csrf.value, scripted: "on" });
  try {
    const response = await fetch(composer.action, { method: "POST", body, redirect: "manual" });
    if (response.headers.get("Content-Type")?.includes("json") && response.ok) return await response.json();
    if (response.status === 403 && (await renewToken())) return await post(fields);
    if (response.type !== "opaqueredirect" && response.status <= 500) return { problem: composer.dataset.failed };
  } catch {}
  return null;
}

/** Takes over the token of a sign-in that was made in another tab. Returns whether there was one. */
async function renewToken() {
  const session = await (await fetch(find("#form-messages").dataset.session)).json();
  const isNew = session.person === document.body.dataset.person && session.csrf !== composer.elements.csrf.value;
  if (isNew) composer.elements.csrf.value = session.csrf;
  return isNew;
}

function drawOutbox() {
  for (const key of unseen.keys()) if (document.getElementById(`entry-${key}`)) unseen.delete(key);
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

/** A command may hold a whole prompt. It comes back selected, so that typing something else replaces it. */
function offerForCorrection(line) {
  box.value = line;
  typed();
  dismiss();
  if (document.activeElement === box) box.select();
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
  const shared = load("localStorage", "draft");
  if (!shared) return; // or it has been dropped, and the tab's own goes with it
  const draft = load("sessionStorage", "draft") ?? shared;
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
  if (target.name !== "speaker") return;
  pick(target.value); // even the one who was picked before takes the place of a typed name
  typed();
});

otherName.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  box.focus();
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

function dismiss() {
  commands.hidden = true;
  highlight(null);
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
  else if (event.key === "Escape" && options.length) dismiss();
  else if (event.key === "Tab" && options[0]?.dataset.line.startsWith(box.value)) complete(chosen ?? options[0]);
  else if (event.key === "Enter" && chosen) complete(chosen);
  else if (event.key === "Enter") composer.requestSubmit();
  else return;
  event.preventDefault();
});

find("#chat").addEventListener("drawn", drawOutbox);
box.required = false; // or the second click of a double click would ask for more words
restoreDraft();
fitBox();
drawOutbox();
flush();
