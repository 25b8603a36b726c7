// A remote's or a gamepad's arrows, OK and Back, and how they move through a form.

const KEYS = {
  ArrowLeft: "left", ArrowRight: "right", ArrowUp: "up", ArrowDown: "down", Enter: "enter", Select: "enter",
  Backspace: "backspace", Delete: "delete", Home: "home", End: "end", Escape: "escape",
  BrowserBack: "back", GoBack: "back", XF86Back: "back",
};
const KEY_CODES = { 461: "back", 10009: "back" }; // LG's and Samsung's
const PAD_BUTTONS = { 0: "enter", 1: "backspace", 9: "escape", 12: "up", 13: "down", 14: "left", 15: "right" };
const STEPS = { left: -1, up: -1, right: 1, down: 1 };
const USUAL_TV_INCHES = 55;

export const keyOf = (event) => KEY_CODES[event.keyCode] ?? KEYS[event.key] ?? "other";

export function onPadKey(onKey, signal) {
  let held = [];
  const timer = setInterval(() => {
    const pads = [...(navigator.getGamepads?.() ?? [])].filter(Boolean);
    const down = pads.flatMap((pad) => pad.buttons.flatMap((button, index) => (button.pressed ? [index] : [])));
    down.filter((index) => !held.includes(index)).forEach((index) => onKey(PAD_BUTTONS[index] ?? "other"));
    held = down;
  }, 10);
  signal?.addEventListener("abort", () => clearInterval(timer));
}

/** Android's Back, on a phone or a TV, is no key but a step in the history. */
export function trapBack(onBack, signal) {
  const set = () => history.state?.isTrap || history.pushState({ isTrap: true }, "");
  set();
  addEventListener("popstate", () => (set(), onBack()), { signal });
}

/** Carries out a key on a form. Returns whether it has, or leaves it to the browser. */
export function steer(form, key) {
  const controls = [...form.elements].filter((control) => control.offsetParent && !control.disabled && !control.readOnly);
  const active = controls.find((control) => control === document.activeElement);
  const isText = active?.matches("input:not([type=range])");
  if (key === "back" || key === "escape" || (key === "backspace" && !isText)) {
    form.querySelector("[data-back]:not([hidden])")?.click();
    return true;
  }
  if (key === "enter" && active?.matches("input")) {
    form.querySelector(".buttons button:last-child").click(); // the browser would take the first button
    return true;
  }
  const step = STEPS[key];
  if (!step) return false;
  if (key === "left" || key === "right") {
    if (isText && active.type === "text") return false;
    if (active?.matches("select, input")) return adjust(active, step);
  } else if (scrollsToText(form, step)) {
    return true;
  }
  controls[active ? Math.min(Math.max(controls.indexOf(active) + step, 0), controls.length - 1) : 0]?.focus();
  return true;
}

function adjust(control, step) {
  if (control.matches("select")) control.selectedIndex = Math.min(Math.max(control.selectedIndex + step, 0), control.length - 1);
  else if (control.type === "range") control.valueAsNumber += step;
  else control.value = control.value ? Math.max(Math.round(control.valueAsNumber) + step, control.min) : USUAL_TV_INCHES;
  for (const type of ["input", "change"]) control.dispatchEvent(new Event(type));
  return true;
}

/** A long text, such as a consent's, has to be read before its buttons. */
function scrollsToText(form, step) {
  const [panels, text] = [form.parentElement, form.querySelector("p")?.getBoundingClientRect()];
  if (!text || (step > 0 ? text.bottom <= innerHeight : text.top >= 0) || form.querySelector("input")) return false;
  panels.scrollBy(0, (step * innerHeight) / 2);
  return true;
}
