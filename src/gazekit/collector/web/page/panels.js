// The page's own screens, which are forms in index.html. Text from the study is only ever set as text.

import { keyOf, onPadKey, steer, trapBack } from "./remote.js";

const QUIET_MS = 800;
const DOUBLE_TAP_MS = 500;
const PROGRESS_PERIOD_MS = 300;

export const element = (id) => document.getElementById(id);
const shownForm = () => [...document.forms].find((form) => !form.hidden);

let [lastPressMs, lastTapMs, wasLetter] = [-Infinity, -Infinity, false];
addEventListener("pointerdown", () => (lastTapMs = performance.now()), true);
for (const type of ["keydown", "pointerdown"]) {
  addEventListener(type, (event) => ([lastPressMs, wasLetter] = [performance.now(), event.key?.length === 1]), true);
}
addEventListener("keydown", (event) => {
  if (!shownForm() || event.isComposing || event.altKey || event.metaKey || event.ctrlKey) return;
  if (event.repeat && keyOf(event) === "enter") event.preventDefault(); // a key that is held presses no further button
  else if (steer(shownForm(), keyOf(event))) event.preventDefault();
});
onPadKey((key) => shownForm() && !steer(shownForm(), key) && key === "enter" && document.activeElement.click());
trapBack(() => shownForm() && steer(shownForm(), "back"));

/** Shows one form, or none. */
export function showPanel(id) {
  element("panels").hidden = !id;
  for (const form of document.forms) form.hidden = form.id !== id;
}

/**
 * Shows a form, and resolves to the value of the button that submits it. `focus` is the value of the button that OK
 * presses, or null for none. A form that `isUnasked` waits until the typing or tapping from before it has stopped.
 * No form takes the second half of a double tap.
 */
export function ask(id, { focus, isUnasked = false } = {}) {
  const [form, shownMs] = [element(id), performance.now()];
  const buttons = [...form.querySelectorAll("button")];
  const enable = () => {
    const isWaiting = isUnasked && performance.now() - Math.max(lastPressMs, shownMs - QUIET_MS / 2) < QUIET_MS;
    for (const button of buttons) button.disabled = isWaiting;
    if (isWaiting) return (form.timer = setTimeout(enable, 50));
    const usual = buttons.filter((button) => button.offsetParent && button.matches(".buttons *")).at(-1);
    if (focus !== null && !(isUnasked && wasLetter)) (buttons.find((button) => button.value === focus) ?? usual)?.focus({ preventScroll: true });
  };
  const admitTaps = () => {
    const isWaiting = performance.now() - lastTapMs < DOUBLE_TAP_MS;
    form.classList.toggle("settling", isWaiting);
    if (isWaiting) form.tapTimer = setTimeout(admitTaps, 25);
  };
  showPanel(id);
  document.activeElement?.blur();
  clearTimeout(form.timer);
  clearTimeout(form.tapTimer);
  enable();
  admitTaps();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(event.submitter?.value);
    };
  });
}

/** Resolves to "first" or "second". Without buttons it stays until something else is shown. */
export function notice(title, text, first = "", second = "", { back = second ? "second" : "first", ...options } = {}) {
  element("notice-title").textContent = title;
  element("notice-text").textContent = text;
  element("notice-progress").hidden = true;
  for (const [id, label] of [["notice-first", first], ["notice-second", second]]) {
    Object.assign(element(id), { textContent: label, hidden: !label });
    element(id).toggleAttribute("data-back", element(id).value === back);
  }
  return ask("notice", options);
}

/** Shows how far an outbox has come, until `sending` settles, and resolves as that does. */
export function showSending(outbox, sending) {
  const update = () => {
    const { unsentBytes, addedBytes, trouble, isKept } = outbox;
    const ifClosed = isKept ? "If you must close it, open your link again later, and the rest is sent then." : "If you close it, the rest is lost.";
    const advice = `Keep this page open. ${ifClosed}`;
    notice("Saving", `${trouble} ${(unsentBytes / 1e6).toFixed(1)} MB to go. ${advice}`.trim());
    Object.assign(element("notice-progress"), { hidden: false, max: addedBytes || 1, value: addedBytes - unsentBytes });
  };
  const timer = setInterval(update, PROGRESS_PERIOD_MS);
  update();
  return sending.finally(() => clearInterval(timer));
}
