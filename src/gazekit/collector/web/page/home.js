// The Hello screen: the device, what is done and what is next, and all that can be done from here.

import { clearClosedLinks, clearLink } from "./clearing.js";
import { Refusal, inWords, request } from "./link.js";
import { ask, element, notice } from "./panels.js";
import { remember, remembered } from "./storage.js";

const WITHDRAWAL_TIMEOUT_MS = 40_000;
export const spelled = (kind) => (kind === "tv" ? "TV" : kind);

/** Only this browser knows the id with which somebody came from Prolific or SONA. */
const outsideId = new URLSearchParams(location.hash.slice(1)).get("id") ?? remembered("id");
if (outsideId) remember("id", outsideId);

function listTasks(tasks, next) {
  const hasDays = tasks.at(-1)?.day > 1;
  const items = tasks.map((task) => {
    const words = [hasDays && `Day ${task.day}`, task.device && `${hasDays ? "your" : "Your"} ${spelled(task.device)}`];
    const [textContent, className] = [words.filter(Boolean).join(": "), task.is_done ? "done" : task === next ? "next" : ""];
    return Object.assign(document.createElement("li"), { textContent: textContent + (task.is_done ? " (done)" : ""), className });
  });
  element("tasks").replaceChildren(...(tasks.length > 1 ? items : []));
}

/** The task to do `here`, on a device of this kind and now, and else the `next` one anywhere. */
function openTasks(link, kind) {
  const open = link?.tasks.filter((task) => !task.is_done && !task.is_waiting) ?? [];
  const here = open.find((task) => !task.from_utc && [null, kind].includes(task.device));
  return { here, next: here ?? open.find((task) => !task.from_utc) ?? open[0] };
}

/** Whether another device is due now, and this one is not. */
export function isElsewhere(link, kind) {
  const { here, next } = openTasks(link, kind);
  return Boolean(!here && next && !next.from_utc);
}

export function whatIsNext(link, kind) {
  const { here, next } = openTasks(link, kind);
  if (here && link.fault) return `Your last session does not count: ${link.fault}. Please record it again.`;
  if (here) return link.tasks.length > 1 ? "Next: record on this device." : "";
  if (!next) return "All is done. Thank you!";
  if (!next.from_utc) return `Next: open this link on your ${spelled(next.device)}.`;
  const when = new Date(next.from_utc).toLocaleString([], { weekday: "long", hour: "numeric", minute: "2-digit" });
  return `That is all for today. Open this link again from ${when}.`;
}

/** Resolves to the value of the button that is pressed. */
export function askAtHome({ participant, protocol, devices, device: fixedName, can_watch, link }, name, options) {
  const { kind, words, may_correct, share_done } = devices[name];
  const { here, next } = openTasks(link, kind);
  const [isDue, canResume] = [!link || Boolean(here), share_done !== null];
  listTasks(link?.tasks ?? [], next);
  element("home-title").textContent = `Hello, ${participant}`;
  element("home-next").textContent = link ? whatIsNext(link, kind) : "";
  element("home-text").textContent = link ? words : `Device: ${name}\n${words}\nProtocol: ${protocol}`;
  element("resume").textContent = `Continue (${Math.floor(100 * share_done)}% done)`;
  element("record").textContent = canResume ? "Start again" : isDue ? "Start recording" : "Record again";
  element("record").className = canResume || !isDue ? "quiet" : "";
  const shown = { watch: can_watch, resume: canResume, complete: link?.completion_url, correct: may_correct, change: !fixedName, move: link, withdraw: link };
  for (const [id, isShown] of Object.entries(shown)) element(id).hidden = !isShown;
  return ask("home", options);
}

/** The host fills in the id, and says if it is missing or not theirs. */
export async function complete() {
  let url = await request("completion", { id: outsideId ?? "" });
  element("identify-error").textContent = "";
  while (!url) {
    if ((await ask("identify")) === "cancel") return;
    url = await request("completion", { id: element("identify").elements.outside.value });
    element("identify-error").textContent = "That is not the id with which you began this study.";
  }
  location.assign(url);
}

/** All that is left to somebody who has finished, once their link has expired. */
export async function offerCompletion({ completion_url }) {
  const options = { isUnasked: true, back: null };
  const answer = await notice("All is done", "Thank you for taking part.", completion_url ? "Complete the study" : "", "Withdraw", options);
  return answer === "first" ? complete() : withdraw();
}

export async function showOwnLink(title = "Open on another device", back = "Back") {
  element("elsewhere-title").textContent = title;
  element("elsewhere-back").textContent = back;
  const url = location.origin + location.pathname + (outsideId ? `#id=${encodeURIComponent(outsideId)}` : "");
  element("own-address").textContent = url;
  element("own-code").src = (await request("qr-code", { url })) ?? "";
  return ask("elsewhere");
}

/** Resolves only if they stay. */
export async function withdraw() {
  const question = "This deletes all your recordings, and all that was made from them. It can't be undone, and your link will stop working.";
  const options = { isUnasked: true, focus: "first", back: "first" };
  if ((await notice("Withdraw from the study?", question, "Stay", "Delete everything", options)) !== "second") return;
  let isGone = null;
  while (isGone === null) {
    notice("One moment", "Your recordings are being deleted.");
    try {
      isGone = await request("withdraw", {}, WITHDRAWAL_TIMEOUT_MS);
    } catch (error) {
      if (error.isClosed) throw error; // an earlier try has got through
      if (error instanceof Refusal) return notice("You have not withdrawn", error.message, "Back");
      if ((await notice("You have not withdrawn yet", inWords(error), "Try again", "Stay")) !== "first") return;
    }
  }
  await clearLink(location.pathname);
  await clearClosedLinks();
  await notice("You have withdrawn", `Your recordings ${isGone ? "have been" : "are being"} deleted. You can close this page.`);
}
