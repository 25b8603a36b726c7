// The live dot. Frames go to the host's tracker one at a time, and are not stored.

import { cameraIsLive, frameSize, nextFrame, video } from "./camera.js";
import { packed, takeJpeg } from "./frames.js";
import { measureLayout } from "./layout.js";
import { Refusal, request, sleep } from "./link.js";
import { showPanel } from "./panels.js";
import { listenForPresses } from "./presses.js";
import { Stage } from "./stage.js";

const JPEG_QUALITY = 0.85;
const TIMEOUT_MS = 2000;
const RETRY_MS = 300;

function dotScene({ stage_px: [width, height], corner_px: corner }, { point_px: point, notes = [] }) {
  const em = Math.max(15 * devicePixelRatio, 0.024 * Math.min(width, height));
  const line = (text, y, colour) => ({ type: "Text", x: width / 2, y, text, size: Math.min(em, (1.8 * width) / text.length), colour, align: "center" });
  const shapes = notes.map((text, index) => line(text, (2 + 1.6 * index) * em, "#1b2230"));
  shapes.push(line("Your gaze. Tap or press to leave.", height - 2 * em, "#667085"));
  for (const u of [0.15, 0.5, 0.85]) {
    for (const v of [0.15, 0.5, 0.85]) shapes.push(disc(u * width, v * height, 0.25 * em, "#98a2b3"));
  }
  if (point) {
    const [x, y] = [width, height].map((side, axis) => Math.min(Math.max(point[axis] - corner[axis], 0), side));
    shapes.push(disc(x, y, 1.8 * em, "#2f62e840"), disc(x, y, 0.6 * em, "#2f62e8"));
  }
  return { background: "#f3f4f7", shapes };
}

const disc = (x, y, radius, colour) => ({ type: "Circle", x, y, radius, colour, end_radius: radius });

/** A frame that does not get through is not missed: the next one will do. */
async function gazeIn(id, timeNs) {
  const body = new Blob([packed(await takeJpeg(video, JPEG_QUALITY), { timeNs })]);
  return request(`visits/${id}/frames`, body, TIMEOUT_MS);
}

/** Resolves on any press, or when the device turns. `reopen` gives a new id, where the host has let the old one go. */
export async function watchGaze(id, { layout, frame_px }, reopen) {
  const [stage, over] = [new Stage(layout.stage_px), new AbortController()];
  const hasMoved = () => JSON.stringify(measureLayout()) !== JSON.stringify(layout) || (cameraIsLive() && String(frameSize()) !== String(frame_px));
  listenForPresses(stage, () => false, () => over.abort(), over.signal);
  showPanel(null);
  const zeroMs = performance.now();
  const nextGaze = async () => {
    id ??= await reopen();
    const frame = await nextFrame();
    if (!frame || !cameraIsLive()) return { notes: ["The camera gives no picture.", "Close other apps that use it, and begin again."] };
    return gazeIn(id, Math.max(0, Math.round((frame.timeMs - zeroMs) * 1e6)));
  };
  const afterFailure = async (error) => {
    if (error instanceof Refusal && (!error.isUnknown || error.isClosed)) throw error;
    if (error.isUnknown) id = null;
    await sleep(RETRY_MS);
    return { notes: ["Waiting for the connection"] };
  };
  try {
    while (!over.signal.aborted && !hasMoved()) stage.show(dotScene(layout, await nextGaze().catch(afterFailure)));
  } finally {
    over.abort();
    stage.close();
  }
}
