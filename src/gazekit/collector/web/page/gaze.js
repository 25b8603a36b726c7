// The live dot. Frames go to the host's tracker one at a time, and are not stored.

import { frameSize, nextFrame, packFrame } from "./camera.js";
import { measureLayout } from "./layout.js";
import { request } from "./link.js";
import { showPanel } from "./panels.js";
import { listenForPresses } from "./presses.js";
import { Stage } from "./stage.js";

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

/** Resolves on any press, or when the device turns. */
export async function watchGaze(id, { layout, frame_px }) {
  const [stage, over] = [new Stage(layout.stage_px), new AbortController()];
  const unmoved = () => JSON.stringify([measureLayout(), frameSize()]) === JSON.stringify([layout, frame_px]);
  listenForPresses(stage, () => false, () => over.abort(), over.signal);
  showPanel(null);
  const zeroMs = performance.now();
  try {
    for (let number = 0; !over.signal.aborted && unmoved(); number++) {
      const timeMs = await nextFrame();
      const frame = timeMs && (await packFrame(Math.max(0, Math.round((timeMs - zeroMs) * 1e6)), number));
      stage.show(dotScene(layout, frame ? await request(`visits/${id}/frames`, frame) : {}));
    }
  } finally {
    over.abort();
    stage.close();
  }
}
