// Where the page lies on the screen, in the screen's own pixels.

import { sleep } from "./link.js";

const STATUS_BAR_CSS_PX = 50;

export const isTouchScreen = () => matchMedia("(pointer: coarse)").matches;

/** Whether the device has a touch screen, and whether that is its only pointer. */
export const touchInput = () => (isTouchScreen() ? "only" : navigator.maxTouchPoints ? "also" : "none");

/** Its Safari says that it is a Mac. In full screen, it takes repeated taps for typing into a fake keyboard, and warns. */
export const isIpad = () => /iPad|Macintosh/.test(navigator.userAgent) && navigator.maxTouchPoints > 0;
const hasFullScreen = () => document.fullscreenEnabled && !isIpad();

/** The lock ends whenever the page is hidden. */
export const keepAwake = () => navigator.wakeLock?.request("screen").catch(() => {});

/** Anticlockwise. Safari's `screen.orientation` runs the other way in iOS 16, and begins at landscape on an iPad. */
export const quarterTurns = () => (((window.orientation ?? screen.orientation?.angle ?? 0) + 360) / 90) % 4;

export async function enterFullScreen() {
  keepAwake(); // Safari grants the first lock only on a press, and going full screen uses that up
  if (hasFullScreen() && !document.fullscreenElement) {
    await document.documentElement.requestFullscreen({ navigationUI: "hide" }).catch(() => {});
    await sleep(400); // the size follows a moment later
  }
}

export async function leaveFullScreen() {
  if (document.fullscreenElement) await document.exitFullscreen().catch(() => {});
}

/** Null where the page is a window somewhere on the screen. */
export function measureLayout() {
  const physical = (sizes) => sizes.map((size) => Math.round(size * devicePixelRatio));
  const stage = [innerWidth, innerHeight];
  const layout = { stage_px: physical(stage), quarter_turns: quarterTurns(), pixel_ratio: devicePixelRatio };
  // iOS gives the screen's sides for a phone held upright, however it is held.
  const sides = [screen.width, screen.height].sort((a, b) => (innerWidth > innerHeight ? b - a : a - b));
  const [spareX, spareY] = sides.map((side, axis) => side - stage[axis]);
  if (document.fullscreenElement || Math.abs(spareX) + Math.abs(spareY) <= 2) {
    return { ...layout, screen_px: physical(stage), corner_px: [0, 0] };
  }
  if (hasFullScreen() || !(isTouchScreen() || isIpad())) return null;
  // Neither says where its bars are. An iPad has them all at the top, and may share its screen with another app.
  if (isIpad() && spareX > 2) return null;
  const top = isIpad() ? spareY : Math.min(spareY, STATUS_BAR_CSS_PX);
  return { ...layout, screen_px: physical(sides), corner_px: physical([spareX / 2, top]) };
}

export function requireLayout() {
  const layout = measureLayout();
  if (!layout) throw new Error(`The page has to fill the screen. ${isTouchScreen() || isIpad() ? "Close any app beside it" : "Allow full screen, or press F11"}.`);
  return layout;
}
