// A protocol's stimuli. All are fetched before it begins, so that no trial waits for the network.

import { Unreachable } from "./link.js";
import { element, notice } from "./panels.js";

const files = new Map();

export async function fetchPictures(names) {
  for (const [done, name] of names.entries()) {
    if (files.has(name)) continue;
    notice("One moment", "The pictures are loading.");
    Object.assign(element("notice-progress"), { hidden: false, max: names.length, value: done });
    const response = await fetch(`stimuli/${name}`).catch(() => null);
    if (response?.status === 404) throw new Error("A picture of this study is missing. Tell the researcher.");
    const file = response?.ok && (await response.blob().catch(() => null));
    if (!file) throw new Unreachable();
    files.set(name, file);
  }
}

/** Resolves once each of the scene's pictures has its `bitmap`. */
export function decodePictures({ shapes }) {
  const decode = async (shape) => (shape.bitmap = await createImageBitmap(files.get(shape.file), { colorSpaceConversion: "none" }));
  return Promise.all(shapes.filter(({ type }) => type === "Picture").map(decode));
}
