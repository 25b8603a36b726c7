// The camera, and its frames as JPEGs with the time of their capture on the page's clock.

import { element } from "./panels.js";

const MAX_ENCODING = 3;
const HEADER_BYTES = 16;
export const video = element("camera");

export const cameraIsLive = () => video.srcObject?.getVideoTracks()[0].readyState === "live";
export const frameSize = () => [video.videoWidth, video.videoHeight];

export async function openCamera() {
  if (cameraIsLive()) return;
  if (!window.OffscreenCanvas) throw new Error("This browser is too old to record. Update it, or use another.");
  const wishes = { facingMode: "user", width: { ideal: 1280 }, height: { ideal: 720 }, frameRate: { ideal: 30 } };
  try {
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: wishes });
    await video.play();
  } catch (error) {
    const advice = error.name === "NotAllowedError" ? "Allow it in this site's settings" : "Close other apps that use it";
    throw new Error(`The camera can't be opened. ${advice}, and try again.`);
  }
}

export function closeCamera() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = null;
}

/** Resolves to the next frame's time in ms, or to null if none comes soon. */
export function nextFrame() {
  if (video.paused && cameraIsLive()) video.play().catch(() => {}); // iOS may leave it so after another app was in front
  return new Promise((resolve) => {
    if (video.requestVideoFrameCallback) video.requestVideoFrameCallback((now, frame) => resolve(frame.captureTime ?? now));
    else requestAnimationFrame(resolve);
    setTimeout(resolve, 500, null);
  });
}

const encoder = new Worker(new URL("jpeg_worker.js", import.meta.url));
let encoding = 0;

/** A slow device has to skip frames, or it would fall ever further behind. */
export const encoderIsBusy = () => encoding >= MAX_ENCODING;

async function takeJpeg() {
  const picture = await createImageBitmap(video);
  const { port1, port2 } = new MessageChannel();
  encoder.postMessage(picture, [picture, port2]);
  return new Promise((resolve) => (port1.onmessage = ({ data }) => resolve(data)));
}

/** Takes the picture at once, and resolves to it behind its header: time in ns, number and length. */
export async function packFrame(timeNs, number) {
  encoding++;
  const jpeg = await takeJpeg().catch(() => new Blob());
  encoding--;
  const header = new DataView(new ArrayBuffer(HEADER_BYTES));
  header.setBigInt64(0, BigInt(timeNs), true);
  header.setUint32(8, number, true);
  header.setUint32(12, jpeg.size, true);
  return new Blob([header, jpeg]);
}
