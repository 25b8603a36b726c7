// The camera, and when each of its frames was captured, on the page's clock.

import { element } from "./panels.js";

const SILENCE_MS = 500;

export const video = element("camera");

export const cameraIsLive = () => video.srcObject?.getVideoTracks()[0].readyState === "live";
export const cameraId = () => video.srcObject?.getVideoTracks()[0].getSettings().deviceId ?? "";
export const frameSize = () => [video.videoWidth, video.videoHeight];

export async function openCamera() {
  if (cameraIsLive()) return;
  if (!navigator.mediaDevices) throw new Error("This page gets no camera here. Open it over HTTPS, in your usual browser.");
  if (!window.OffscreenCanvas) throw new Error("This browser is too old to record. Update it, or use another.");
  const wishes = { facingMode: "user", width: { ideal: 1280 }, height: { ideal: 720 }, frameRate: { ideal: 30 } };
  try {
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: wishes });
    await video.play();
    await nextFrame();
  } catch (error) {
    const advice = { NotAllowedError: "Allow it in this site's settings", NotFoundError: "This device seems to have none. Use another" };
    throw new Error(`The camera can't be opened. ${advice[error.name] ?? "Close other apps that use it"}, and try again.`);
  }
}

export function closeCamera() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = null;
}

const framesSoFar = () => video.getVideoPlaybackQuality?.().totalVideoFrames || undefined;
let hasCalledBack = false;

/** Resolves to the next frame's `timeMs` and, where the browser counts them, its `number`. Or to null if none comes soon. */
export function nextFrame() {
  if (video.paused && cameraIsLive()) video.play().catch(() => {}); // iOS may leave it so after another app was in front
  return new Promise((resolve) => {
    const [before, untilMs] = [framesSoFar(), performance.now() + SILENCE_MS];
    const callback = video.requestVideoFrameCallback?.((now, frame) => {
      hasCalledBack = true;
      resolve({ timeMs: frame.captureTime || now, number: frame.presentedFrames });
    });
    // Old browsers have no such callback, and WebKit on Linux never calls it for a camera.
    const poll = (timeMs) => {
      if (hasCalledBack || timeMs > untilMs) return;
      if (before && framesSoFar() === before) return requestAnimationFrame(poll);
      video.cancelVideoFrameCallback?.(callback);
      resolve({ timeMs, number: framesSoFar() });
    };
    if (!hasCalledBack && (!callback || video.currentTime > SILENCE_MS / 1000)) requestAnimationFrame(poll);
    setTimeout(resolve, SILENCE_MS, null);
  });
}
