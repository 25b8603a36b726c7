// The way through the page: consent, the device, then recording or the live dot, again and again.

import { closeCamera, frameSize, openCamera } from "./camera.js";
import { describe, forgetDevice, settleDevice } from "./device.js";
import { watchGaze } from "./gaze.js";
import { enterFullScreen, measureLayout, requireLayout } from "./layout.js";
import { Refusal, request, sleep } from "./link.js";
import { ask, element, notice } from "./panels.js";
import { Recording, Restart } from "./recording.js";

const MODEL_TIMEOUT_MS = 60_000;
let agreement = null;

async function askConsent({ participant, consent }) {
  if (!consent || (agreement?.participant === participant && agreement.consent === consent)) return;
  element("consent-text").textContent = consent;
  while ((await ask("consent")) !== "yes") await notice("Nothing is recorded", "You can close this page.", "Back");
  agreement = { participant, consent };
}

/** The browser's question about the camera may end full screen, and going back takes another press. */
async function prepare() {
  await enterFullScreen();
  await openCamera();
  if (!measureLayout()) {
    await notice("The camera is ready", "The page needs the whole screen.", "Go full screen");
    await enterFullScreen();
  }
}

/** Resolves to the session's id and its count of samples. */
async function record(opening) {
  for (;;) {
    const [zeroMs, message] = [performance.now(), opening()];
    try {
      const id = await request("record", message);
      return { id, samples: await new Recording(id, message, zeroMs).run() };
    } catch (error) {
      if (!(error instanceof Restart)) throw error;
      await sleep(600); // the camera turns a moment after the screen
      if (!measureLayout()) return { samples: 0 };
    }
  }
}

async function visit() {
  const greeting = await request("greeting");
  await askConsent(greeting);
  const [{ participant, protocol }, device] = [greeting, await settleDevice(greeting)];
  element("home-title").textContent = `Hello, ${participant}`;
  element("home-text").textContent = `Device: ${device}\nProtocol: ${protocol}`;
  element("change").hidden = Boolean(greeting.device);
  element("watch").hidden = !greeting.can_watch;
  const choice = await ask("home");
  if (choice === "change") return forgetDevice();
  try {
    await use(choice, participant, device);
  } catch (error) {
    if (error instanceof Refusal && error.status === 410) agreement = null; // they may have been forgotten
    if (!(error instanceof Refusal && error.status === 409)) throw error;
    closeCamera();
    await describe(device, greeting.devices); // the name has stood for other people's hardware
  }
}

async function use(choice, participant, device) {
  await prepare();
  const opening = () => ({ participant, device, layout: requireLayout(), frame_px: frameSize(), agreed_to: agreement?.consent });
  if (choice === "watch") return watch(opening);
  const { samples } = await record(opening);
  agreement = null; // from now on the host knows who has agreed
  closeCamera();
  await notice("Done", `The host has ${samples} sample${samples === 1 ? "" : "s"} from this session. The camera is off.`, "Back");
}

async function watch(opening) {
  const open = async (after_dots) => {
    const message = { ...opening(), after_dots };
    notice("One moment", "The host is loading your model.");
    return [await request("watch", message, MODEL_TIMEOUT_MS), message];
  };
  if (!(await open())[0]) {
    closeCamera();
    return notice("No model yet", "Record on this device, then run gazekit build-dataset and gazekit train on the host.", "Back");
  }
  const offer = "Look at each of five dots, to correct for today's light and posture. They are recorded, and improve your model.";
  const wanted = (await notice("Five dots first", offer, "Show the dots", "Skip")) === "first";
  const dots = wanted ? await record(() => ({ ...opening(), five_dots: true })) : {};
  return watchGaze(...(await open(dots.id)));
}

async function main() {
  for (;;) {
    try {
      await visit().finally(closeCamera);
    } catch (error) {
      const unreachable = error instanceof TypeError || error.name === "AbortError";
      await notice("That didn't work", unreachable ? "The host can't be reached. Is gazekit serve running?" : error.message, "Try again");
    }
  }
}

main();
