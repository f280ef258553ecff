// Comforts only: every page works without this. What people or models wrote is set as text, never as HTML.

const find = (selector, within = document) => within.querySelector(selector);

find("nav [aria-current]")?.parentElement.scrollTo({ left: find("nav [aria-current]").offsetLeft - 120 });

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.requestSubmit();
});

document.addEventListener("click", (event) => {
  const question = event.target.closest("[data-confirm]")?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});
