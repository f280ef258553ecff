// The playground. What people or models wrote is set as text, never as HTML.

const find = (selector, within = document) => within.querySelector(selector);

const composer = find("#composer");
let waiting = 0; // requests whose replies are still being written

composer?.elements.text.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});

composer?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const fields = new URLSearchParams(new FormData(composer, event.submitter));
  const typed = fields.has("pressed") ? "" : fields.get("text");
  fields.set("streams", "on");
  if (typed) {
    composer.elements.text.value = "";
    addDraft(fields.get("someone_else") || fields.get("speaker"), "hue-0").textContent = typed;
  }
  waiting += 1;
  try {
    const response = await fetch(composer.action, { method: "POST", body: fields });
    const isStream = response.headers.get("Content-Type").includes("ndjson");
    if (isStream) await showReplies(response, fields.has("to_bot"));
    else composer.elements.text.value ||= typed; // it was refused, and the page says why
    if (waiting === 1 || !isStream) await refresh(isStream ? await fetch(location.href) : response);
  } catch {
    composer.elements.text.value ||= typed;
    addDraft(composer.dataset.bot, "bot").textContent = composer.dataset.lost;
  } finally {
    waiting -= 1;
  }
});

function addDraft(name, tone) {
  const draft = find("#draft").content.firstElementChild.cloneNode(true);
  find(".avatar", draft).classList.add(tone);
  find(".avatar", draft).textContent = [...name][0]?.toUpperCase();
  find("b", draft).textContent = name;
  find("#transcript .empty")?.remove();
  find("#transcript").append(draft);
  find(".scroller").scrollTop = 0;
  return find(".said", draft);
}

async function showReplies(response, isExpected) {
  const drafts = new Map();
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let spare = isExpected ? addDraft(composer.dataset.bot, "bot") : null;
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const { id, text } of lines.map((line) => JSON.parse(line))) {
      if (!drafts.has(id)) drafts.set(id, spare ?? addDraft(composer.dataset.bot, "bot"));
      drafts.get(id).textContent = text;
      spare = null;
    }
  }
}

async function refresh(response) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!find("#transcript", page)) return document.body.replaceWith(page.body); // signed out, or an error
  for (const part of ["#notice", "#transcript"]) find(part).replaceWith(find(part, page));
  const { speaker, someone_else: other } = composer.elements;
  const chosen = other.value.trim() || speaker.value; // they may have picked the next speaker meanwhile
  if (document.activeElement === other || !find(`#speakers [value="${CSS.escape(chosen)}"]`, page)) return;
  find("#speakers").replaceWith(find("#speakers", page));
  composer.elements.speaker.value = chosen;
}
