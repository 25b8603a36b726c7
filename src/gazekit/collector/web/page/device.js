// Which device this is. A new one is described once, and the browser remembers its name.

import { showOwnLink, spelled } from "./home.js";
import { enterFullScreen, isIpad, isTouchScreen, quarterTurns, requireLayout, touchInput } from "./layout.js";
import { inWords, request } from "./link.js";
import { ask, element } from "./panels.js";
import { remember, remembered } from "./storage.js";

const CARD_WIDTH_MM = 53.98;
const EDGES = ["top", "left", "bottom", "right"];

export const forgetDevice = () => remember("device", null);

const isHandheld = (kind) => ["phone", "tablet"].includes(kind);
let isRightDevice = false;

/** Somebody who has opened a link for a phone on their laptop gets its QR code, before they are asked anything. */
export async function sendToRightDevice(link) {
  const kinds = link?.kinds ?? [];
  if (isRightDevice || remembered("device") || !kinds.length || kinds.some((kind) => isHandheld(kind) === isHandheld(likelyKind()))) return;
  const names = kinds.map(spelled).join(" or ");
  await showOwnLink(`Open this link on your ${names}`, `This is my ${names}`);
  isRightDevice = true;
}

/** Null if it has only now been described, and the greeting doesn't know it yet. */
export async function settleDevice(greeting) {
  const { device, devices } = greeting;
  let name = device ?? remembered("device");
  // A browser that remembers its name is the same hardware in anybody's hands.
  const isKnown = Object.hasOwn(devices, name) && (name === remembered("device") || devices[name].is_offered);
  if (!isKnown) name = !device && (await chooseKnown(devices));
  if (!name) return describe(greeting, device).then(() => null);
  remember("device", name);
  return name;
}

function chooseKnown(devices) {
  const offered = Object.entries(devices).filter(([, { is_offered }]) => is_offered);
  const buttons = offered.map(([name, { kind }]) => {
    const textContent = name === kind ? name : `${name} (${kind})`;
    return Object.assign(document.createElement("button"), { value: name, textContent, className: "quiet" });
  });
  element("known").replaceChildren(...buttons);
  return buttons.length ? ask("choose", { focus: buttons[0].value }) : "";
}

function likelyKind() {
  if (/smart-?tv|web0s|tizen|bravia|android tv|aft[a-z]/i.test(navigator.userAgent)) return "tv";
  if (!isTouchScreen() && !isIpad()) return "laptop";
  return Math.min(screen.width, screen.height) < 600 ? "phone" : "tablet";
}

/** With `corrects`, it takes the place of the description of `fixedName`. It can be cancelled where there is a way back. */
export async function describe({ devices, link, device: hostsChoice }, fixedName, corrects = false) {
  const { kind, device, edge, diagonal } = element("describe").elements;
  const handheld = () => isHandheld(kind.value);
  const turns = () => (handheld() ? quarterTurns() : 0);
  // The camera's edge is kept as on the upright device, since it may be turned at any moment.
  let uprightEdge = 0;
  const showEdge = () => (edge.value = EDGES[(uprightEdge + turns()) % 4]);
  edge.onchange = () => (uprightEdge = (EDGES.indexOf(edge.value) - turns() + 4) % 4);
  window.onresize = showEdge;
  kind.value = corrects ? devices[fixedName].kind : likelyKind();
  kind.onchange = () => {
    let number = 1;
    const name = () => (number > 1 ? `${kind.value}${number}` : kind.value);
    while (devices[name()]?.is_offered) number++;
    device.value = fixedName ?? name();
    diagonal.placeholder = kind.value === "tv" ? "Unknown. ◀ ▶ set it" : "Empty: use a bank card";
    showEdge();
  };
  kind.onchange();
  device.readOnly = Boolean(fixedName);
  element("describe-name").hidden = Boolean(link);
  element("describe-cancel").hidden = !corrects && (Boolean(hostsChoice) || !Object.values(devices).some(({ is_offered }) => is_offered));
  element("describe-move").hidden = !link;
  element("describe-error").textContent = "";
  let refused = fixedName;
  for (let answer; (answer = await ask("describe")) !== "cancel"; ) {
    if (answer === "move") {
      await showOwnLink();
      continue;
    }
    await enterFullScreen();
    const send = (more) => {
      const description = { name: device.value, kind: kind.value, is_new: device.value === refused, corrects };
      const measures = { camera_edge: showEdge(), diagonal_in: diagonal.valueAsNumber || null, layout: requireLayout(), touch: touchInput() };
      return request("devices", { ...description, ...measures, ...more });
    };
    try {
      // A card is too small against a TV. What else can be refused is, before anybody fetches one.
      const needsCard = !diagonal.value && kind.value !== "tv" && (await send({ only_check: true }));
      return remember("device", await send({ mm_per_px: needsCard ? await measureAgainstCard(handheld()) : null }));
    } catch (error) {
      element("describe-error").textContent = inWords(error);
      refused = device.value;
    }
  }
}

/** Null where the person has no card. */
async function measureAgainstCard(handheld) {
  const slider = element("measure").elements.width;
  slider.value = handheld ? 320 : 250;
  slider.oninput = () => (element("card").style.width = `${slider.value}px`);
  slider.oninput();
  const answer = ask("measure");
  slider.focus({ preventScroll: true });
  return (await answer) === "fits" ? CARD_WIDTH_MM / (slider.valueAsNumber * devicePixelRatio) : null;
}
