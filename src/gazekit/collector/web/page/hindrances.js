// What the page says while something keeps it from recording.

import { closeCamera, openCamera } from "./camera.js";
import { enterFullScreen, isTouchScreen, quarterTurns } from "./layout.js";
import { notice } from "./panels.js";

const KEPT = "What is not sent yet is kept here, and goes as soon as it can.";
const NOT_KEPT = "Keep this page open: this browser can't store what is not sent yet. It goes as soon as it can.";

function howToHold({ quarter_turns, stage_px: [width, height] }) {
  const turns = (quarter_turns - quarterTurns() + 4) % 4;
  const back = ["", "a quarter turn anticlockwise", "half a turn", "a quarter turn clockwise"][turns];
  if (!turns) return "The page no longer fills the screen as it did. Go on in full screen.";
  return `The screen has turned. Turn it back ${back}, so that it is ${width > height ? "on its side" : "upright"} again.`;
}

/** Shows a notice, which offers to mend it or to `finish` for as long as the hindrance `holds()`. */
export async function explain(hindrance, layout, { trouble, isKept }, holds, finish) {
  const unsent = isKept ? KEPT : NOT_KEPT;
  if (hindrance === "behind") return notice("Catching up", `The connection is slow. ${unsent} Recording goes on once there is room.`);
  if (hindrance === "offline" || hindrance === "hidden") return notice("Waiting for the host", `${trouble || "The connection is lost, or very slow."} ${unsent}`);
  const remedy = isTouchScreen() ? "Close" : "Check that it is plugged in, and close";
  const [text, mend] =
    hindrance === "blind"
      ? [`The camera has stopped. ${remedy} other apps that use it.`, () => (closeCamera(), openCamera())]
      : [howToHold(layout), enterFullScreen];
  while (holds()) {
    if ((await notice("Paused", text, "Continue", "Finish", { isUnasked: true })) !== "second") await mend().catch(() => {});
    else if ((await notice("Finish now?", "What you have recorded is kept, and you can do the rest later.", "Finish", "Not yet", { focus: "second" })) === "first") return finish();
  }
}
