// Loads further messages as History is scrolled. Without this, the links at either end of a list do the same.

const PAUSES = [0, 1, 2, 4, 8]; // seconds before each try, while the chat service has confirmed nothing more

const list = document.querySelector("#messages");
const timeline = document.querySelector(".timeline");
const observer = new IntersectionObserver(
  (changes) => changes.forEach(({ isIntersecting, target }) => isIntersecting && extend(target)),
  { root: timeline, rootMargin: "400px" },
);

document.querySelector("#here")?.scrollIntoView({ block: "center" });
list?.querySelectorAll("[data-more]").forEach((link) => observer.observe(link));

async function extend(link) {
  observer.unobserve(link);
  link.ariaBusy = "true";
  const further = await fetchFurther(link);
  if (!further) {
    link.ariaBusy = null;
    link.textContent = link.dataset.failed;
    return;
  }
  further.querySelector(`[data-more]:not([data-more="${link.dataset.more}"])`)?.remove(); // it leads back here
  const next = further.querySelector("[data-more]");
  keepingPlace(() => {
    link.replaceWith(...further.children);
    removeRepeatedDays();
  });
  if (next) observer.observe(next);
}

async function fetchFurther(link) {
  for (const seconds of PAUSES) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    const further = await fetchList(link.href);
    const waiting = further?.querySelector("[data-waiting]");
    if (!waiting || further.querySelector("article")) return further;
    link.textContent = waiting.textContent;
    link.dataset.failed = waiting.dataset.failed;
  }
  return null;
}

async function fetchList(address) {
  try {
    const response = await fetch(address);
    return new DOMParser().parseFromString(await response.text(), "text/html").querySelector("#messages");
  } catch {
    return null;
  }
}

function keepingPlace(change) {
  const anchor = timeline?.querySelector("article");
  const before = anchor?.getBoundingClientRect().top;
  change();
  if (anchor) timeline.scrollTop += anchor.getBoundingClientRect().top - before;
}

function removeRepeatedDays() {
  const headings = [...list.querySelectorAll("[data-day]")];
  headings.filter((each, index) => each.dataset.day === headings[index - 1]?.dataset.day).forEach((each) => each.remove());
}
