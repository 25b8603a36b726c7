// From the camera's pictures to packed frames: as video where the browser can encode that, and else as JPEGs.

import { H264, VP9, packed, takeJpeg } from "./frames.js";

const BITS_A_SECOND = 1_200_000;
const KEYFRAME_PERIOD_NS = 4e9;
const MAX_ENCODING = 4;
const JPEG_QUALITY = 0.9;
const TIMESTAMP_SLACK_US = 2; // WebKit passes a timestamp through a double, so 1001 comes back as 1000
const CODECS = [
  [H264, { codec: "avc1.640028", avc: { format: "annexb" } }],
  [H264, { codec: "avc1.42E028", avc: { format: "annexb" } }],
  [VP9, { codec: "vp09.00.31.08" }],
];

/** `onFrame` gets `{ timeNs, isKey, bytes }`, in the order of their times. */
export async function openEncoder([width, height], onFrame) {
  const common = { width: width & ~1, height: height & ~1, bitrate: BITS_A_SECOND, framerate: 30, latencyMode: "realtime" };
  for (const [format, codec] of window.VideoEncoder ? CODECS : []) {
    const config = { ...common, ...codec };
    if (await works(config).catch(() => false)) return new VideoFrames(format, config, onFrame);
  }
  return new JpegFrames(onFrame);
}

/** Browsers call more configurations supported than they can encode, or keep the times of. */
async function works(config) {
  if (!(await VideoEncoder.isConfigSupported(config)).supported) return false;
  const [canvas, times, wanted] = [new OffscreenCanvas(config.width, config.height), [], [1001, 34567, 67890]];
  canvas.getContext("2d").fillRect(0, 0, 1, 1);
  const encoder = new VideoEncoder({ output: (chunk) => times.push(chunk.timestamp), error() {} });
  encoder.configure(config);
  for (const timestamp of wanted) {
    const frame = new VideoFrame(canvas, { timestamp });
    encoder.encode(frame);
    frame.close();
  }
  await Promise.race([encoder.flush(), new Promise((resolve) => setTimeout(resolve, 5000))]);
  encoder.close();
  return times.length > 0 && times.every((time, index) => originalOf(time, wanted) && !(time <= times[index - 1]));
}

/** Which of the timestamps that went into an encoder has come out as this one. */
const originalOf = (timestamp, given) => given.find((each) => Math.abs(each - timestamp) <= TIMESTAMP_SLACK_US);

class VideoFrames {
  periodMs = 22;
  #encoder = null;
  #numbers = new Map();
  #keyframeNs = -Infinity;

  constructor(format, config, onFrame) {
    // A phone's own frames may be stored on their side. On a canvas they are as the preview shows them.
    const canvas = new OffscreenCanvas(config.width, config.height);
    Object.assign(this, { format, config, onFrame, canvas, pen: canvas.getContext("2d", { alpha: false }) });
  }

  /** A slow device has to skip frames, or it would fall ever further behind. */
  get isBusy() {
    return this.#encoder?.state === "configured" && this.#encoder.encodeQueueSize >= MAX_ENCODING;
  }

  /** The host begins a file with the first frame after a pause, so that must be a keyframe. */
  add(source, timeNs, number, isFirst) {
    if (this.#encoder?.state !== "configured") this.#open(); // a phone takes encoders away from a page in the background
    const keyFrame = isFirst || timeNs - this.#keyframeNs >= KEYFRAME_PERIOD_NS;
    if (keyFrame) this.#keyframeNs = timeNs;
    this.pen.drawImage(source, 0, 0);
    const frame = new VideoFrame(this.canvas, { timestamp: timeNs / 1000 });
    this.#numbers.set(timeNs / 1000, number);
    this.#encoder.encode(frame, { keyFrame });
    frame.close();
  }

  async close() {
    if (this.#encoder?.state !== "configured") return;
    await this.#encoder.flush().then(() => this.#encoder.close(), () => {});
  }

  #open() {
    this.#keyframeNs = -Infinity;
    this.#encoder = new VideoEncoder({ output: (chunk) => this.#take(chunk), error() {} });
    this.#encoder.configure(this.config);
  }

  #take(chunk) {
    const timeUs = originalOf(chunk.timestamp, [...this.#numbers.keys()]) ?? chunk.timestamp;
    const [content, timeNs, isKey] = [new Uint8Array(chunk.byteLength), timeUs * 1000, chunk.type === "key"];
    chunk.copyTo(content);
    const number = this.#numbers.get(timeUs);
    for (const timestamp of this.#numbers.keys()) if (timestamp <= timeUs) this.#numbers.delete(timestamp);
    this.onFrame({ timeNs, isKey, bytes: packed(content, { timeNs, number, format: this.format, isKey }) });
  }
}

export class JpegFrames {
  periodMs = 60;
  #encoding = 0;
  #last = Promise.resolve();

  constructor(onFrame) {
    this.onFrame = onFrame;
  }

  get isBusy() {
    return this.#encoding >= MAX_ENCODING;
  }

  add(source, timeNs, number) {
    this.#encoding++;
    this.#last = Promise.all([takeJpeg(source, JPEG_QUALITY), this.#last]).then(([jpeg]) => {
      this.#encoding--;
      this.onFrame({ timeNs, isKey: true, bytes: packed(jpeg, { timeNs, number }) });
    });
  }

  close() {
    return this.#last;
  }
}
