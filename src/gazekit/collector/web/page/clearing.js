// Deletes what this browser keeps for links that were withdrawn or revoked: unsent video, the id and the device's name.

import { Refusal, request } from "./link.js";
import { Saved, forgetAll, rememberedLinks } from "./storage.js";

/** @param {string} visitPath */
const linkOfVisit = (visitPath) => visitPath.replace(/visits\/[^/]*$/, "");

/** @param {string} linkPath */
export async function clearLink(linkPath) {
  forgetAll(linkPath);
  if (linkPath === location.pathname) history.replaceState(history.state, "", linkPath); // the id may stand in the address
  for (const visitPath of await Saved.visits()) {
    if (linkOfVisit(visitPath) === linkPath) await new Saved(visitPath).clear();
  }
}

/** Asks the host about this link, and about every other one that this browser keeps something for. */
export async function clearClosedLinks() {
  const visitPaths = await Saved.visits();
  for (const linkPath of new Set([location.pathname, ...rememberedLinks(), ...visitPaths.map(linkOfVisit)])) {
    if ((await refusalOf(`${linkPath}is-open`))?.isClosed) await clearLink(linkPath);
  }
  for (const visitPath of visitPaths) {
    if ((await refusalOf(`${visitPath}/is-open`))?.isOver) await new Saved(visitPath).clear();
  }
}

/**
 * Null where the host has not refused, also where it can't be reached.
 * @param {string} path
 * @returns {Promise<Refusal | null>}
 */
async function refusalOf(path) {
  try {
    await request(path);
    return null;
  } catch (error) {
    return error instanceof Refusal ? error : null;
  }
}
