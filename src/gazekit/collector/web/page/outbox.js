// A visit's reports and frames, until the host has confirmed them. They are also saved, so closing the page loses none.

import { Refusal, Unreachable, insist } from "./link.js";
import { Saved } from "./storage.js";

const BATCH_MS = 200;
const REPORTS_A_REQUEST = 400;
const FRAMES_A_REQUEST = 280;
const REQUEST_BYTES = { least: 16_000, most: 900_000 }; // nginx takes a megabyte
const SENDING_MS = { recording: 250, afterwards: 4000 }; // a report may have to wait this long behind frames

export class Outbox {
  reports = [];
  /** Of the quickest recent round trip. */
  lagMs = 0;
  addedBytes = 0;
  unsentBytes = 0;
  #batches = [];
  #sent = 0;
  #open = [];
  #timer = 0;
  #budgetBytes = 4 * REQUEST_BYTES.least;
  #isSaving = false;
  #release = () => {};
  /** What the browser has failed to store, each as the arguments of `put`. */
  #unsaved = [];
  /** By the kind of request, until one of that kind succeeds. */
  #troubles = {};

  /** `path` has the link's token, since the page may next be opened by another link. */
  constructor(path) {
    Object.assign(this, { path, saved: new Saved(path) });
  }

  /** What the host has said is wrong with itself. */
  get trouble() {
    return Object.values(this.#troubles).find(Boolean) ?? "";
  }

  /** Whether all that is unsent would outlast the page. A browser's storage may be full, or refused. */
  get isKept() {
    return !this.#unsaved.length;
  }

  /** Call it once the host has a session. The lock keeps other tabs from taking the visit for one that was left. */
  beginSaving() {
    if (this.#isSaving) return;
    this.#isSaving = true;
    navigator.locks?.request(this.path, () => new Promise((resolve) => (this.#release = resolve)));
    this.#save("begun", 0, true);
  }

  /** Which key it was, and any text, is not saved. */
  addReport(report) {
    this.reports.push(report);
    const { text, shift, key, ...kept } = report;
    if (this.#isSaving && report.kind !== "text") this.#save("report", report.time_ns, ["escape", "back"].includes(key) ? { ...kept, key } : kept);
  }

  addFrame(frame) {
    if (frame.isKey) this.closeBatch();
    if (!this.#open.length) this.#timer = setTimeout(() => this.closeBatch(), BATCH_MS);
    this.#open.push(frame);
  }

  closeBatch() {
    const frames = this.#open.splice(0);
    clearTimeout(this.#timer);
    if (!frames.length) return;
    const batch = { lastNs: frames.at(-1).timeNs, beginsWithKey: frames[0].isKey, frames: frames.map(({ bytes }) => bytes) };
    this.#queue(batch);
    this.#save("frames", batch.lastNs, batch);
  }

  /** Sends the reports that are waiting, with `fields()`, and resolves to the host's answer. */
  async sync(fields) {
    let sent, startMs;
    const message = () => {
      const [later, reports] = [this.reports[REPORTS_A_REQUEST], this.reports.slice(0, REPORTS_A_REQUEST)];
      startMs = performance.now();
      sent = { ...fields(), ...(later && { now_ns: later.time_ns }), reports };
      return { ...sent, lag_ns: Math.round(this.lagMs * 1e6), unsent_bytes: this.unsentBytes };
    };
    const answer = await this.#insist("sync", message);
    this.lagMs = Math.min(performance.now() - startMs, 1.05 * this.lagMs + 2 + (this.lagMs ? 0 : 1000));
    if (this.reports.splice(0, sent.reports.length).length) this.#unsave("report", sent.reports.at(-1).time_ns);
    return { ...answer, now_ns: sent.now_ns };
  }

  /** Sends some of the frames up to `untilNs`. Resolves to whether more are waiting. */
  async sendFrames(untilNs, isRecording) {
    const due = () => this.#batches.slice(this.#sent).filter(({ lastNs }) => lastNs <= untilNs);
    if (!due().length) return false;
    if ((await this.#send(due(), isRecording, "")).needs_keyframe) {
      // The host has restarted, and needs all since the last keyframe for a new file.
      const lastNs = due()[0].lastNs;
      this.#batches.slice(0, this.#sent).forEach((batch) => (this.unsentBytes += sizeOf(batch)));
      this.#sent = 0;
      while (due()[0]?.lastNs <= lastNs) await this.#send(due(), isRecording, "?last-try");
    }
    return due().length > 0;
  }

  /** Sends all the rest, ends the session, and resolves to its count of samples or null. */
  async finish() {
    this.closeBatch();
    while (await this.sendFrames(Infinity, false));
    const samples = await this.#insist("end", () => ({}));
    await this.discard();
    return samples;
  }

  async discard() {
    this.#open = [];
    this.#unsaved = [];
    this.#isSaving = false;
    await this.saved.clear();
    this.#release();
  }

  /** What is unsent stays on the device, as if the page had been closed. */
  leave() {
    this.closeBatch();
    this.#isSaving = false;
    this.#release();
  }

  /** Sends what a closed page has left: by its own link, or else by this page's, which may have replaced that. */
  async sendLeftovers() {
    this.reports = await this.saved.all("report");
    (await this.saved.all("frames")).forEach((batch) => this.#queue(batch));
    const now_ns = Math.max(this.reports.at(-1)?.time_ns ?? 0, this.#batches.at(-1)?.lastNs ?? 0);
    for (this.path of new Set([this.path, pathOfVisit(this.path.split("/").at(-1))])) {
      try {
        do await this.sync(() => ({ now_ns, scene: 0, is_leftover: true }));
        while (this.reports.length);
        return await this.finish();
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        if (error.isOver) return this.discard();
      }
    }
  }

  /** Once the storage works again, it also gets what it has missed. */
  async #save(...entry) {
    if (!(await this.saved.put(...entry))) this.#unsaved.push(entry);
    else if (this.#isSaving && this.#unsaved.length) this.#save(...this.#unsaved.shift());
  }

  #unsave(kind, lastNumber) {
    this.#unsaved = this.#unsaved.filter(([itsKind, number]) => itsKind !== kind || number > lastNumber);
    this.saved.removeUpTo(kind, lastNumber);
  }

  #queue(batch) {
    this.#batches.push(batch);
    this.addedBytes += sizeOf(batch);
    this.unsentBytes += sizeOf(batch);
  }

  async #send(due, isRecording, query) {
    let [bytes, frames] = [0, 0];
    const fits = (batch) => (bytes += sizeOf(batch)) <= this.#budgetBytes && (frames += batch.frames.length) <= FRAMES_A_REQUEST;
    const end = due.findIndex((batch) => !fits(batch));
    const batches = end < 0 ? due : due.slice(0, Math.max(end, 1));
    const [body, startMs] = [new Blob(batches.flatMap((batch) => batch.frames)), performance.now()];
    const answer = await this.#insist(`frames${query}`, () => body, { "Gazekit-Unsent": this.unsentBytes - body.size }).catch((error) => {
      if (error.status !== 415) throw error;
      this.onUndecodable?.();
      return {};
    });
    if (answer.needs_keyframe) return answer;
    const bytesAMs = body.size / Math.max(performance.now() - startMs - this.lagMs, 1);
    const wanted = Math.min(bytesAMs * SENDING_MS[isRecording ? "recording" : "afterwards"], 2 * this.#budgetBytes);
    this.#budgetBytes = Math.min(Math.max(wanted, REQUEST_BYTES.least), REQUEST_BYTES.most);
    this.unsentBytes -= body.size;
    this.#forget(batches.length);
    return answer;
  }

  /** All before the last keyframe that the host has. */
  #forget(confirmed) {
    this.#sent += confirmed;
    const keyed = this.#batches.slice(0, this.#sent).map((batch) => batch.beginsWithKey);
    const gone = this.#batches.splice(0, Math.max(keyed.lastIndexOf(true), 0));
    this.#sent -= gone.length;
    if (gone.length) this.#unsave("frames", gone.at(-1).lastNs);
  }

  /** A recording that is under way waits for a host that knows it. */
  #insist(action, message, headers) {
    const note = (error) => (this.#troubles[action] = !error || error instanceof Unreachable ? "" : error.message);
    return insist(`${this.path}/${action}`, message, note, (refusal) => refusal.isUnknown && this.#isSaving, headers).finally(note);
  }
}

export const pathOfVisit = (id) => new URL(`visits/${id}`, location.href).pathname;

const sizeOf = (batch) => batch.frames.reduce((sum, bytes) => sum + bytes.length, 0);

/** Calls `send` with the outbox of each visit that a page has left on this device. */
export async function forEachLeftover(send) {
  for (const path of await Saved.visits()) {
    if (navigator.locks) await navigator.locks.request(path, { ifAvailable: true }, (lock) => lock && send(new Outbox(path)));
    else await send(new Outbox(path));
  }
}
