// Touches, clicks, keys and gamepads, as the presses that a protocol takes.

const KEYS = {
  ArrowLeft: "left", ArrowRight: "right", ArrowUp: "up", ArrowDown: "down", Enter: "enter",
  Backspace: "backspace", Delete: "delete", Home: "home", End: "end", Escape: "escape",
};
const PAD_BUTTONS = { 0: "enter", 1: "backspace", 9: "escape", 12: "up", 13: "down", 14: "left", 15: "right" };
const MAX_EVENT_AGE_MS = 2000;

/** iOS stamps some keys with 0, and touches on a clock that may have drifted from the page's while it slept. */
function timeOf({ timeStamp }) {
  const nowMs = performance.now();
  return timeStamp <= nowMs && nowMs - timeStamp < MAX_EVENT_AGE_MS ? timeStamp : nowMs;
}

/** Calls `onPress(timeMs, press)` while the stage is uncovered, until `signal` aborts. */
export function listenForPresses(stage, isCovered, onPress, signal) {
  const on = (target, type, listener) => target.addEventListener(type, (event) => isCovered() || listener(event), { signal });
  on(stage.canvas, "contextmenu", (event) => event.preventDefault());
  on(stage.canvas, "pointerdown", (event) => {
    onPress(timeOf(event), { kind: event.pointerType === "mouse" ? "click" : "touch", point_px: stage.pointOf(event) });
  });
  on(window, "keydown", (event) => {
    if (event.metaKey || (event.ctrlKey && !event.altKey)) return; // with Alt it is AltGr, which types
    event.preventDefault();
    onPress(timeOf(event), { kind: event.repeat ? "text" : "key", key: KEYS[event.key] ?? "other" });
    if ([...event.key].length === 1) onPress(timeOf(event), { kind: "text", text: event.key });
  });

  let held = [];
  const timer = setInterval(() => {
    const pads = [...(navigator.getGamepads?.() ?? [])].filter(Boolean);
    const down = pads.flatMap((pad) => pad.buttons.flatMap((button, index) => (button.pressed ? [index] : [])));
    for (const index of down) {
      if (!held.includes(index) && !isCovered()) onPress(performance.now(), { kind: "key", key: PAD_BUTTONS[index] ?? "other" });
    }
    held = down;
  }, 10);
  signal.addEventListener("abort", () => clearInterval(timer));
}
