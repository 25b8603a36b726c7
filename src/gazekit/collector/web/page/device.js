// Which of the study's devices this is. A new one is described once, and the browser remembers its name.

import { enterFullScreen, quarterTurns, requireLayout } from "./layout.js";
import { request } from "./link.js";
import { ask, element } from "./panels.js";

const CARD_WIDTH_MM = 53.98;
const MEMORY = `gazekit device at ${location.pathname}`;

/** A browser that blocks cookies refuses storage too. The page then asks each time. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

export function forgetDevice() {
  storage()?.removeItem(MEMORY);
}

/** A browser that remembers its name is the same hardware in anybody's hands. */
export async function settleDevice({ device, devices, described }) {
  const remembered = storage()?.getItem(MEMORY);
  let name = device ?? remembered;
  const isKnown = name === remembered ? described.includes(name) : Object.hasOwn(devices, name);
  if (!isKnown) name = (!device && (await chooseKnown(devices))) || (await describe(device, devices));
  storage()?.setItem(MEMORY, name);
  return name;
}

function chooseKnown(devices) {
  const buttons = Object.entries(devices).map(([name, kind]) => {
    const textContent = name === kind ? name : `${name} (${kind})`;
    return Object.assign(document.createElement("button"), { value: name, textContent, className: "quiet" });
  });
  element("known").replaceChildren(...buttons);
  return buttons.length ? ask("choose") : "";
}

function likelyKind() {
  if (/smart-?tv|web0s|tizen|bravia|android tv|aft[a-z]/i.test(navigator.userAgent)) return "tv";
  if (!matchMedia("(pointer: coarse)").matches) return "laptop";
  return Math.min(screen.width, screen.height) < 600 ? "phone" : "tablet";
}

export async function describe(fixedName, devices) {
  const { kind, device, edge, diagonal } = element("describe").elements;
  const handheld = () => ["phone", "tablet"].includes(kind.value);
  kind.value = likelyKind();
  kind.onchange = () => {
    let number = 1;
    const name = () => (number > 1 ? `${kind.value}${number}` : kind.value);
    while (Object.hasOwn(devices, name())) number++;
    device.value = fixedName ?? name();
    edge.value = handheld() ? ["top", "left", "bottom", "right"][quarterTurns()] : "top";
  };
  kind.onchange();
  device.readOnly = Boolean(fixedName);
  let [refused, mm_per_px] = [fixedName, null];
  for (;;) {
    await ask("describe");
    await enterFullScreen();
    if (!diagonal.value) mm_per_px ??= await measureAgainstCard(handheld());
    const description = { name: device.value, kind: kind.value, camera_edge: edge.value, is_new: device.value === refused };
    try {
      const size = { mm_per_px, diagonal_in: diagonal.valueAsNumber || null };
      return await request("devices", { ...description, ...size, layout: requireLayout() });
    } catch (error) {
      element("describe-error").textContent = error.message;
      refused = device.value;
      if (error.message.includes("inches")) mm_per_px = null; // the card is measured again
    }
  }
}

/** Null where the person has no card. */
async function measureAgainstCard(handheld) {
  const slider = element("measure").elements.width;
  slider.value = handheld ? 320 : 250;
  slider.oninput = () => (element("card").style.width = `${slider.value}px`);
  slider.oninput();
  return (await ask("measure")) === "fits" ? CARD_WIDTH_MM / (slider.valueAsNumber * devicePixelRatio) : null;
}
