// Keeps what is typed into a form until it is saved, and sends a form only once, when the server can take it.
//
// A draft is in localStorage, so that it is there in the new tab in which an admin signs in again. It holds the
// fields that were changed, each with the digest of what was changed from, by which the server finds a conflict.
// It also holds its form's `once`, so the server takes it as the same form in whichever tab it is sent from.

const DRAFT = "kith.draft ", PERSON = "kith.person", SENT = "kith.sent";
const DRAFT_LIFETIME = 7 * 24 * 60 * 60 * 1000;
const CHECK_TIMEOUT = 10_000;
const BUSY_FOR = 3000; // after which a form that led to a download may be sent again

const { person } = document.body.dataset;
const { root, ...texts } = document.querySelector("#form-texts")?.dataset ?? {};
const edited = new Map(); // for each form typed into here, the fields of its refused draft, which still count as changed
let cleared = null; // the form that is being sent after its check

// A browser may forbid storage, or have no room. The forms work all the same.
function attempt(work) {
  try {
    return work();
  } catch {
    return null;
  }
}

const hidden = (form, name) => form.querySelector(`[type=hidden][name="${CSS.escape(name)}"]`);
const isTickable = (control) => control.matches("[type=checkbox], [type=radio]");
const valueOf = (control) => (isTickable(control) && !control.checked ? "" : control.value);
const isOffered = (control, value) => !control.matches("select") || [...control.options].some((each) => each.value === value);

function initialValueOf(control) {
  if (control.matches("select")) return (control.querySelector("[selected]") ?? control.options[0])?.value ?? "";
  return isTickable(control) ? (control.defaultChecked ? control.value : "") : control.defaultValue;
}

/** The controls that a person fills in, as a map from each name to those that have it. */
function fieldsOf(form) {
  const fields = new Map();
  for (const control of form.querySelectorAll("[name]:is(input, textarea, select):not([type=hidden], [type=file], [type=password])")) {
    fields.set(control.name, [...(fields.get(control.name) ?? []), control]);
  }
  return fields;
}

function draftKey(form) {
  const address = new URL(form.getAttribute("action"), location);
  for (const name of ["q", "page"]) address.searchParams.delete(name);
  address.searchParams.sort();
  const names = ["form", ...hidden(form, "given").value.split(" ").filter(Boolean)];
  return DRAFT + JSON.stringify([address.pathname + address.search, ...names.map((name) => hidden(form, name).value)]);
}

function saveDraft(form) {
  if (!form?.matches("[data-keeps-draft]")) return;
  if (!edited.has(form)) edited.set(form, []);
  const refused = (name) => edited.get(form).find((each) => each.name === name);
  const changed = [...fieldsOf(form)].filter(
    ([name, controls]) => refused(name) || controls.some((each) => valueOf(each) !== initialValueOf(each)),
  );
  // A tick alone is no work to keep, unless it edits something.
  const isWorthKeeping = changed.some(([name, [first]]) => !isTickable(first) || hidden(form, `seen.${name}`));
  // Only the page that shows a conflict may save over it. On any later one, the draft meets the conflict again.
  const seen = (name) => refused(name)?.seen ?? hidden(form, `seen.${name}`)?.value;
  const fields = changed.map(([name, controls]) => ({ name, values: controls.map(valueOf), seen: seen(name) }));
  if (!isWorthKeeping) form.querySelector(".form-message.draft")?.remove();
  attempt(() => {
    if (localStorage.getItem(PERSON) !== person) return; // they have signed out in another tab
    if (isWorthKeeping) localStorage.setItem(draftKey(form), JSON.stringify({ at: Date.now(), once: hidden(form, "once").value, fields }));
    else localStorage.removeItem(draftKey(form));
  });
}

function restoreDraft(form) {
  const draft = attempt(() => JSON.parse(localStorage.getItem(draftKey(form))));
  if (!draft) return;
  if (form.matches("[data-refused]")) {
    // The server has put the text back itself, so it no longer differs from the page's own.
    edited.set(form, draft.fields);
    hidden(form, "once").value = draft.once;
    return saveDraft(form);
  }
  const fields = fieldsOf(form);
  let isRestored = false;
  for (const { name, values, seen } of draft.fields) {
    const controls = fields.get(name) ?? [];
    while (controls.at(-1)?.matches("textarea") && controls.length < values.length) {
      controls.at(-1).after((controls[controls.length] = controls.at(-1).cloneNode()));
    }
    if (controls.every((control, place) => valueOf(control) === (values[place] ?? ""))) continue;
    if (!isOffered(controls[0], values[0])) continue;
    controls.forEach((control, place) => {
      if (isTickable(control)) control.checked = values.includes(control.value);
      else control.value = values[place] ?? "";
    });
    if (seen) hidden(form, `seen.${name}`)?.setAttribute("value", seen);
    isRestored = true;
  }
  if (!isRestored) return attempt(() => localStorage.removeItem(draftKey(form)));
  hidden(form, "once").value = draft.once;
  for (let around = form; (around = around.parentElement.closest("details")); ) around.open = true;
  sayUnsaved(form);
  form.dispatchEvent(new Event("draft-restored", { bubbles: true }));
}

/** Drop all that the dashboard keeps in this browser, the playground's drafts too. */
function dropEverything(areas = [localStorage, sessionStorage]) {
  for (const area of areas) {
    for (const key of Object.keys(area)) if (key.startsWith("kith")) area.removeItem(key);
  }
}

/** Drop the drafts of whoever was here before, those that are old, and the one that this tab has just saved. */
function tidyDrafts() {
  if (localStorage.getItem(PERSON) !== person) dropEverything();
  localStorage.setItem(PERSON, person);
  const saved = document.body.matches("[data-done]") && sessionStorage.getItem(SENT);
  for (const key of Object.keys(localStorage).filter((each) => each.startsWith(DRAFT))) {
    if (key === saved || JSON.parse(localStorage.getItem(key)).at < Date.now() - DRAFT_LIFETIME) localStorage.removeItem(key);
  }
  sessionStorage.removeItem(SENT);
}

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function sayUnsaved(form) {
  const discard = element("button", { type: "button", className: "quiet", textContent: texts.discard });
  discard.addEventListener("click", () => {
    if (!confirm(texts.confirm_discard)) return;
    edited.delete(form);
    attempt(() => localStorage.removeItem(draftKey(form)));
    location.reload();
  });
  form.appendChild(element("p", { className: "form-message meta draft" })).append(texts.draft, " ", discard);
}

function complain(form, parts) {
  const message = form.appendChild(element("p", { className: "form-message notice bad", role: "alert" }));
  message.append(...parts);
  message.scrollIntoView({ block: "nearest" });
}

/** Ask the server whether it would take the form. Returns the parts of a message that says why not, if so. */
async function obstacleTo(form) {
  const files = [...form.querySelectorAll("[type=file]")].flatMap((input) => [...input.files]);
  if (files.reduce((sum, file) => sum + file.size, 0) > form.dataset.largest) return [form.dataset.tooLarge];
  const address = `${root}/session?${new URLSearchParams({ page: location.pathname + location.search })}`;
  const session = await fetch(address, { signal: AbortSignal.timeout(CHECK_TIMEOUT) })
    .then((response) => response.json())
    .catch(() => null);
  if (!session) return [texts.unreachable];
  if (session.person !== person && !form.matches("[data-signs-out]")) {
    return [texts.signed_out, " ", element("a", { href: `${root}/sign-in`, textContent: texts.sign_in })];
  }
  for (const token of document.querySelectorAll("[name=csrf]")) token.value = session.csrf; // new with each sign-in
}

async function send(form, submitter) {
  for (const message of form.querySelectorAll(".form-message")) message.remove();
  saveDraft(form);
  form.setAttribute("aria-busy", "true");
  const obstacle = hidden(form, "csrf") && (await obstacleTo(form));
  if (obstacle) {
    form.removeAttribute("aria-busy");
    return complain(form, obstacle);
  }
  if (form.matches("[data-signs-out]")) attempt(dropEverything);
  else if (form.matches("[data-keeps-draft]")) attempt(() => sessionStorage.setItem(SENT, draftKey(form)));
  setTimeout(() => form.removeAttribute("aria-busy"), BUSY_FOR);
  setTimeout(() => {
    cleared = form; // a form cannot be sent from within its own submit event
    form.requestSubmit(submitter);
    cleared = null;
  });
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") !== "post" || form === cleared || event.defaultPrevented) return;
  event.preventDefault();
  if (!form.hasAttribute("aria-busy")) send(form, event.submitter);
});

document.addEventListener("input", ({ target }) => saveDraft(target.form));

addEventListener("pagehide", () => [...edited.keys()].forEach(saveDraft)); // another tab may have put its own in their place
addEventListener("pageshow", ({ persisted }) => persisted && location.reload()); // it may have been saved since

if (person) {
  addEventListener("storage", ({ key, oldValue }) => {
    // They have signed out in another tab, or someone else has signed in. This page is not for the next person.
    if (key !== PERSON || oldValue !== person) return;
    dropEverything([sessionStorage]);
    location.replace(`${root}/sign-in`);
  });
  addEventListener("storage", ({ key, oldValue, newValue }) => {
    // Another tab has saved or discarded what was typed here, so closing this one must not bring it back.
    const form = [...edited.keys()].find((each) => draftKey(each) === key);
    if (form && !newValue && JSON.parse(oldValue).once === hidden(form, "once").value) edited.delete(form);
  });
  attempt(tidyDrafts);
  document.querySelectorAll("form[data-keeps-draft]").forEach(restoreDraft);
}

const address = new URL(location);
if (address.searchParams.has("flash")) {
  address.searchParams.delete("flash"); // it has been shown, and is no part of the page's address
  history.replaceState(history.state, "", address);
}
