// Encodes pictures. The page's own thread would do so only when it is idle.

const JPEG_QUALITY = 0.9;
const canvas = new OffscreenCanvas(1, 1);

onmessage = async ({ data: picture, ports: [reply] }) => {
  const { width, height } = picture;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  canvas.getContext("2d").drawImage(picture, 0, 0);
  picture.close();
  reply.postMessage(await canvas.convertToBlob({ type: "image/jpeg", quality: JPEG_QUALITY }).catch(() => new Blob()));
  reply.close();
};
