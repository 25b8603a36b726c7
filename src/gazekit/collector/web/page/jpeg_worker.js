// Encodes pictures. The page's own thread would do so only when it is idle.

const canvas = new OffscreenCanvas(1, 1);

onmessage = async ({ data: { id, picture, width, height, quality } }) => {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  pen.imageSmoothingQuality = "high";
  pen.drawImage(picture, 0, 0, width, height);
  picture.close();
  const jpeg = await canvas.convertToBlob({ type: "image/jpeg", quality }).catch(() => new Blob());
  const bytes = await jpeg.arrayBuffer();
  postMessage({ id, bytes }, [bytes]);
};
