// The page's own screens, which are forms in index.html. Text from the study is only ever set as text.

export const element = (id) => document.getElementById(id);

/** Shows one form, or none. */
export function showPanel(id) {
  element("panels").hidden = !id;
  for (const form of document.forms) form.hidden = form.id !== id;
}

/** Shows a form, and resolves to the value of the button that submits it. */
export function ask(id) {
  showPanel(id);
  // A remote control needs a button in focus. Consent must not be given by a stray Enter.
  if (id !== "consent") element(id).querySelector(".buttons button:last-child").focus({ preventScroll: true });
  return new Promise((resolve) => {
    element(id).onsubmit = (event) => {
      event.preventDefault();
      resolve(event.submitter?.value);
    };
  });
}

/** Resolves to "first" or "second". Without buttons it stays until something else is shown. */
export function notice(title, text, first = "", second = "") {
  element("notice-title").textContent = title;
  element("notice-text").textContent = text;
  for (const [id, label] of [["notice-first", first], ["notice-second", second]]) {
    element(id).textContent = label;
    element(id).hidden = !label;
  }
  return ask("notice");
}
