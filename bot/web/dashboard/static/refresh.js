// Keeps the parts of a page that are marked `data-refreshes` up to date, for as long as one is marked so.
// They are changed in place, so that focus, selection, an open `details` and what is being typed all stay.

const INTERVAL = 2000; // milliseconds

const marked = () => [...document.querySelectorAll("[data-refreshes][id]")];
const touched = new WeakSet(); // forms

for (const type of ["input", "submit", "draft-restored"]) {
  document.addEventListener(type, ({ target }) => touched.add(target.form ?? target));
}

function isInUse(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return false;
  const forms = node.matches("form") ? [node] : [...node.querySelectorAll("form")];
  return forms.some((form) => touched.has(form) || form.querySelector(":is(input, textarea, select):focus"));
}

const identity = (node) => [node.nodeName, node.getAttribute?.("id"), node.getAttribute?.("action")].join();

function update(node, fresh) {
  if (node.isEqualNode(fresh) || (node.nodeName === "FORM" && isInUse(node))) return;
  if (node.nodeType !== Node.ELEMENT_NODE) return void (node.nodeValue = fresh.nodeValue);
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  const old = [...node.childNodes];
  for (const child of [...fresh.childNodes]) {
    const place = old.findIndex((each) => identity(each) === identity(child));
    // White space must not match far ahead, or the elements before that match would go.
    if (place < 0 || (place > 0 && child.nodeType !== Node.ELEMENT_NODE)) {
      node.insertBefore(child, old[0] ?? null);
    } else {
      old.splice(0, place).forEach(remove);
      update(old.shift(), child);
    }
  }
  old.forEach(remove);
}

function remove(node) {
  if (!isInUse(node)) node.remove();
}

async function refresh() {
  const response = await fetch(location.href);
  if (response.status >= 500) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const isSamePage = response.ok && new URL(response.url).pathname === location.pathname;
  for (const part of marked()) {
    const fresh = page.getElementById(part.id);
    part.removeAttribute("data-refreshes");
    if (!isSamePage) continue; // such as after the sign-in has ended
    if (fresh) update(part, fresh);
    else remove(part);
  }
}

async function keepRefreshing() {
  if (!document.hidden && marked().length) await refresh().catch(() => {}); // the server may be restarting
  setTimeout(keepRefreshing, INTERVAL);
}

setTimeout(keepRefreshing, INTERVAL);
