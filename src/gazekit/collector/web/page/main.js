// The way through the page: what was left unsent, consent, the device, then recording or the live dot, again and again.

import { cameraId, closeCamera, frameSize, openCamera } from "./camera.js";
import { clearClosedLinks } from "./clearing.js";
import { describe, forgetDevice, sendToRightDevice, settleDevice } from "./device.js";
import { watchGaze } from "./gaze.js";
import { askAtHome, complete, isElsewhere, offerCompletion, showOwnLink, whatIsNext, withdraw } from "./home.js";
import { enterFullScreen, leaveFullScreen, measureLayout, requireLayout, touchInput } from "./layout.js";
import { Refusal, inWords, request, sleep } from "./link.js";
import { forEachLeftover } from "./outbox.js";
import { ask, element, notice, showSending } from "./panels.js";
import { fetchPictures } from "./pictures.js";
import { Recording, Restart } from "./recording.js";

const MODEL_TIMEOUT_MS = 60_000;
let agreement = null;
let clearing = null;
let hasJustRecorded = false;

async function askConsent({ participant, consent }) {
  if (!consent || (agreement?.participant === participant && agreement.consent === consent)) return;
  element("consent-owner").textContent = `This is the consent of ${participant}. If the page was not meant for you, choose No.`;
  element("consent-text").textContent = consent;
  // Consent must not be given by a stray Enter.
  while ((await ask("consent", { focus: null })) !== "yes") await notice("Nothing is recorded", "You can close this page.", "Back");
  agreement = { participant, consent };
}

/** The browser's question about the camera may end full screen, and going back takes another press. */
async function prepare() {
  await enterFullScreen();
  notice("The camera is starting", "If your browser asks, allow this page to use it.");
  await openCamera().catch(async (error) => {
    await leaveFullScreen(); // which hides the site's settings
    throw error;
  });
  if (!measureLayout()) {
    await notice("The camera is ready", "The page needs the whole screen.", "Go full screen");
    await enterFullScreen();
  }
}

/** Resolves to the session's id, and to what `Recording.run` does. */
async function record(opening) {
  for (;;) {
    const [zeroMs, message] = [performance.now(), opening()];
    try {
      const visit = await request("record", message);
      return { id: visit.id, ...(await new Recording(visit, message, zeroMs).run()) };
    } catch (error) {
      if (!(error instanceof Restart)) throw error;
      await sleep(600); // the camera turns a moment after the screen
      if (!measureLayout()) return { samples: null };
    } finally {
      hasJustRecorded = true;
    }
  }
}

async function visit() {
  await forEachLeftover((outbox) => showSending(outbox, outbox.sendLeftovers()));
  await (clearing ??= clearClosedLinks());
  const greeting = await request("greeting");
  if (greeting.link?.is_expired) return offerCompletion(greeting.link);
  await sendToRightDevice(greeting.link);
  await askConsent(greeting);
  const device = await settleDevice(greeting);
  if (!device) return;
  const choice = await askAtHome(greeting, device, { isUnasked: hasJustRecorded });
  hasJustRecorded = false;
  if (choice === "change") return forgetDevice();
  if (choice === "correct") return describe(greeting, device, true);
  if (choice === "move") return showOwnLink();
  if (choice === "withdraw") return withdraw();
  if (choice === "complete") return complete();
  try {
    await use(choice, greeting, device);
  } catch (error) {
    if (error.isOver || error.isUnknown) agreement = null; // they may have been forgotten
    if (!(error instanceof Refusal && error.status === 409)) throw error;
    closeCamera();
    await describe(greeting, device); // the name has stood for other hardware
  }
}

async function use(choice, { participant, pictures }, device) {
  await prepare();
  if (choice !== "watch") await fetchPictures(pictures);
  const hardware = () => ({ layout: requireLayout(), frame_px: frameSize(), touch: touchInput(), camera_id: cameraId() });
  const opening = () => ({ participant, device, ...hardware(), agreed_to: agreement?.consent });
  if (choice === "watch") return watch(opening);
  const { samples, whyStopped } = await record(() => ({ ...opening(), resumes: choice === "resume" }));
  closeCamera();
  if (samples === null) return;
  agreement = null; // from now on the host knows who has agreed
  return showResult(device, whyStopped);
}

/** "Done" is said only when nothing more is asked of them. */
async function showResult(device, whyStopped) {
  const { link, devices } = await request("greeting").catch(() => ({}));
  const isWhole = (devices?.[device]?.share_done ?? null) === null;
  const isAllDone = isWhole && devices && (link?.tasks ?? []).every((task) => task.is_done);
  const title = whyStopped ? "Stopped" : isAllDone ? "Done" : devices ? "Saved, with some left to do" : "Saved";
  const next = link && isWhole && !whyStopped ? whatIsNext(link, devices[device]?.kind) : "";
  const text = [whyStopped, "Your recording is saved. The camera is off.", next].filter(Boolean).join("\n\n");
  const isNextElsewhere = next && isElsewhere(link, devices[device]?.kind);
  const [label, action] = link?.completion_url ? ["Complete the study", complete] : isNextElsewhere ? ["Show the QR code", showOwnLink] : [];
  const answer = await notice(title, text, ...(label ? [label, "Back"] : ["Back", ""]), { isUnasked: true });
  if (answer === "first") await action?.();
}

async function watch(opening) {
  const open = async (after_dots) => {
    const message = { ...opening(), after_dots };
    notice("One moment", "The host is loading your model.");
    return [await request("watch", message, MODEL_TIMEOUT_MS), message];
  };
  if (!(await open())[0]) {
    closeCamera();
    return notice("No model yet", "Your model has not seen this device. Record on it, and ask the researcher to train again.", "Back");
  }
  const offer = "Look at each of five dots, to correct for today's light and posture. They are recorded, and improve your model.";
  const wanted = (await notice("Five dots first", offer, "Show the dots", "Skip")) === "first";
  const dots = wanted ? await record(() => ({ ...opening(), five_dots: true })) : {};
  const [id, message] = await open(dots.id);
  const reopen = async () => (await request("watch", message, MODEL_TIMEOUT_MS)) ?? Promise.reject(new Refusal(410, "Your model is no longer there."));
  return watchGaze(id, message, reopen);
}

async function apologize(error) {
  if (error.isClosed) return showClosedCard();
  const text = inWords(error);
  const isExpired = error.status === 403 && text.includes("expired");
  const title = isExpired ? "This link no longer records" : "That didn't work";
  if ((await notice(title, text, "Try again", isExpired ? "Withdraw" : "", { isUnasked: true, back: "first" })) === "second") {
    await withdraw().catch(apologize);
  }
}

/** The host answers a closed link with a card, whose script deletes what this browser keeps. */
function showClosedCard() {
  location.reload();
  return new Promise(() => {});
}

// A page that comes back from the browser's history has lost its camera, and its place in the session.
addEventListener("pageshow", (event) => event.persisted && location.reload());
(async () => {
  for (;;) await visit().finally(closeCamera).catch(apologize);
})();
