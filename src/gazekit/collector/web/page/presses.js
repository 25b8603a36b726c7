// Touches, clicks, keys, text and gamepads, as the presses that a protocol takes.

import { element } from "./panels.js";
import { keyOf, onPadKey, trapBack } from "./remote.js";

const SHORTCUTS = {
  z: "undo", y: "redo", a: "select_all", x: "cut", c: "copy", v: "paste", b: "bold", i: "italic", u: "underline",
  arrowleft: "word_left", arrowright: "word_right", backspace: "erase_word", delete: "delete_word",
  arrowup: "paragraph_up", arrowdown: "paragraph_down", home: "text_start", end: "text_end",
};
const LEFT_TO_THE_BROWSER = ["r", "w", "q"]; // any other shortcut would open something over the stage
const MAX_EVENT_AGE_MS = 2000;
const DRAG_CSS_PX = 6;
const DRAG_PERIOD_MS = 50;
const LETTERS_A_PRESS = 8;

/** Accents and input methods compose their text only in a field. This one is out of sight, and is emptied at once. */
const field = element("typing");

export function takeText(wanted) {
  field.hidden = !wanted;
  if (wanted && document.activeElement !== field) field.focus({ preventScroll: true });
}

/** iOS stamps some keys with 0, and touches on a clock that may have drifted from the page's while it slept. */
function timeOf({ timeStamp }) {
  const nowMs = performance.now();
  return timeStamp <= nowMs && nowMs - timeStamp < MAX_EVENT_AGE_MS ? timeStamp : nowMs;
}

/** Calls `onPress(timeMs, press)` while the stage is uncovered, until `signal` aborts. */
export function listenForPresses(stage, isCovered, onPress, signal) {
  const on = (target, type, listener) => target.addEventListener(type, (event) => isCovered() || listener(event), { signal });
  const onKey = (key) => isCovered() || onPress(performance.now(), { kind: "key", key });
  onPadKey(onKey, signal);
  trapBack(() => onKey("back"), signal);

  let [down, draggedMs] = [null, 0];
  for (const type of ["contextmenu", "mousedown"]) on(stage.canvas, type, (event) => event.preventDefault()); // the field keeps the focus
  on(stage.canvas, "pointerdown", (event) => {
    down = event;
    onPress(timeOf(event), { kind: event.pointerType === "mouse" ? "click" : "touch", point_px: stage.pointOf(event), shift: event.shiftKey });
  });
  const drag = (event) => {
    const isDrag = down && !field.hidden && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > DRAG_CSS_PX;
    if (isDrag) onPress((draggedMs = timeOf(event)), { kind: "text", point_px: stage.pointOf(event) });
  };
  on(stage.canvas, "pointermove", (event) => event.buttons && timeOf(event) - draggedMs > DRAG_PERIOD_MS && drag(event));
  on(stage.canvas, "pointerup", (event) => (drag(event), (down = null)));

  on(window, "keydown", (event) => {
    const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey); // with Alt it is AltGr, which types
    const isComposing = event.isComposing || event.keyCode === 229;
    const key = isShortcut ? SHORTCUTS[event.key.toLowerCase()] : isComposing ? "other" : keyOf(event);
    if (!key) return LEFT_TO_THE_BROWSER.includes(event.key.toLowerCase()) || event.preventDefault();
    const goesToField = document.activeElement === field && key === "other" && event.key !== "Tab";
    if (!goesToField) event.preventDefault();
    onPress(timeOf(event), { kind: event.repeat ? "text" : "key", key, shift: event.shiftKey });
    if (!goesToField && !isShortcut && [...event.key].length === 1) onPress(timeOf(event), { kind: "text", text: event.key });
  });
  const takeTyped = (event) => {
    if (event.isComposing) return;
    const letters = [...field.value.toWellFormed?.() ?? field.value];
    field.value = "";
    while (letters.length) onPress(performance.now(), { kind: "text", text: letters.splice(0, LETTERS_A_PRESS).join("") });
  };
  on(field, "input", takeTyped);
  on(field, "compositionend", takeTyped);
}
