// Frames as the host takes them: each behind a header, and one of them alone as a JPEG.

const HEADER_BYTES = 18;
export const [JPEG, H264, VP9] = [0, 1, 2];

/** The header has the time in ns, the number, the length, the format, and whether it is a keyframe. */
export function packed(content, { timeNs, number = 0, format = JPEG, isKey = true }) {
  const bytes = new Uint8Array(HEADER_BYTES + content.length);
  const header = new DataView(bytes.buffer);
  header.setBigInt64(0, BigInt(timeNs), true);
  header.setUint32(8, number, true);
  header.setUint32(12, content.length, true);
  bytes.set([format, isKey], 16);
  bytes.set(content, HEADER_BYTES);
  return bytes;
}

const worker = new Worker(new URL("jpeg_worker.js", import.meta.url));
const waiting = new Map();
let lastId = 0;
worker.onmessage = ({ data: { id, bytes } }) => {
  waiting.get(id)(new Uint8Array(bytes));
  waiting.delete(id);
};

/** Takes the picture at once. It is empty where that fails. */
export async function takeJpeg(source, quality, longestPx = Infinity) {
  const picture = await createImageBitmap(source).catch(() => null);
  if (!picture) return new Uint8Array();
  const scale = Math.min(1, longestPx / Math.max(picture.width, picture.height));
  const [id, width, height] = [++lastId, Math.round(picture.width * scale), Math.round(picture.height * scale)];
  worker.postMessage({ id, picture, width, height, quality }, [picture]);
  return new Promise((resolve) => waiting.set(id, resolve));
}
