// One session. Reports and frames wait here until the host has confirmed them, so a lost connection loses nothing.

import { cameraIsLive, encoderIsBusy, frameSize, nextFrame, openCamera, packFrame } from "./camera.js";
import { enterFullScreen, keepAwake, measureLayout } from "./layout.js";
import { Refusal, insist, sleep } from "./link.js";
import { notice, showPanel } from "./panels.js";
import { listenForPresses } from "./presses.js";
import { Stage } from "./stage.js";

const SYNC_PERIOD_MS = 60;
const SILENCE_LIMIT_MS = 2500;
const FRAME_PERIOD_MS = { recorded: 60, preview: 250 };
const MAX_WAITING_FRAMES = 300;
const FRAMES_A_REQUEST = 8;
const REPORTS_A_REQUEST = 400;

/** Thrown where nothing is stored yet, so that the session can simply begin again. */
export class Restart extends Error {}

export class Recording {
  #reports = [];
  #frames = [];
  #lastReportNs = 0;
  #syncedNs = 0;
  #heardMs = performance.now();
  #hostTrouble = "";
  #scene = { id: 0, recorded: false };
  #cover = null;
  #stored = false;
  #finished = false;
  #over = new AbortController();
  #wake = () => {};

  /** `zeroMs` is time 0 of the session on the page's clock, which stamps frames and presses alike. */
  constructor(id, opening, zeroMs) {
    Object.assign(this, { path: `visits/${id}`, opening, zeroMs, stage: new Stage(opening.layout.stage_px) });
  }

  /** Resolves to the count of samples once the host has everything. */
  async run() {
    const { signal } = this.#over;
    showPanel(null);
    listenForPresses(this.stage, () => this.#cover, (timeMs, press) => this.#report(timeMs, press), signal);
    addEventListener("beforeunload", (event) => this.#stored && event.preventDefault(), { signal });
    addEventListener("resize", () => this.#updateCover(), { signal });
    document.addEventListener("visibilitychange", keepAwake, { signal });
    const timer = setInterval(() => this.#updateCover(), 100);
    try {
      await Promise.all([this.#sync(), this.#capture(), this.#upload()]);
      return await insist(`${this.path}/end`, () => ({}));
    } catch (error) {
      throw error instanceof Refusal && error.status === 410 && !this.#stored ? new Restart() : error;
    } finally {
      this.#finished = true;
      this.#over.abort();
      clearInterval(timer);
      this.stage.close();
    }
  }

  #toNs = (timeMs) => Math.max(0, Math.round((timeMs - this.zeroMs) * 1000) * 1000);

  /** Times rise strictly, which is how the host knows a report that it has had before. */
  #report(timeMs, report) {
    this.#lastReportNs = Math.max(this.#lastReportNs + 1000, this.#toNs(timeMs));
    this.#reports.push({ ...report, time_ns: this.#lastReportNs });
    this.#wake();
  }

  async #sync() {
    while (!this.#finished) {
      let sent;
      const message = () => {
        const reports = this.#reports.slice(0, REPORTS_A_REQUEST);
        const now_ns = this.#reports[REPORTS_A_REQUEST]?.time_ns ?? this.#toNs(performance.now());
        return (sent = { now_ns, scene: this.#scene.id, reports });
      };
      const answer = await insist(`${this.path}/sync`, message, (error) => this.#noteFailure(error));
      this.#reports.splice(0, sent.reports.length);
      [this.#syncedNs, this.#heardMs] = [sent.now_ns, performance.now()];
      [this.#stored, this.#finished] = [answer.stored, answer.finished];
      if (this.#cover === "moved" && !this.#stored) throw new Restart();
      if (answer.scene && !this.#cover) this.#show(answer.scene);
      if (!this.#reports.length) await new Promise((resolve) => setTimeout((this.#wake = resolve), SYNC_PERIOD_MS));
    }
    notice("Saving", "Keep this page open until the last frames are with the host.");
  }

  #show(scene) {
    this.#scene = scene;
    this.stage.show(scene, (timeMs) => this.#report(timeMs, { kind: "shown", scene: scene.id }));
  }

  async #capture() {
    let [number, lastMs] = [0, -Infinity];
    while (!this.#finished) {
      const timeMs = await nextFrame();
      const periodMs = this.#scene.recorded ? FRAME_PERIOD_MS.recorded : FRAME_PERIOD_MS.preview;
      if (timeMs === null || this.#cover || encoderIsBusy() || timeMs - lastMs < periodMs) continue;
      // The host counts skipped numbers as dropped frames.
      number += Math.max(1, Math.floor(Math.min(timeMs - lastMs, SILENCE_LIMIT_MS) / (periodMs + 20)));
      lastMs = timeMs;
      const timeNs = this.#toNs(timeMs);
      if (this.#frames.length < MAX_WAITING_FRAMES) this.#frames.push({ timeNs, packed: packFrame(timeNs, number) });
    }
  }

  /** The host keeps a frame by what showed at its time, so a frame never goes ahead of the reports. */
  async #upload() {
    while (!this.#over.signal.aborted && (!this.#finished || this.#frames.length)) {
      const due = this.#frames.slice(0, FRAMES_A_REQUEST).filter(({ timeNs }) => this.#finished || timeNs <= this.#syncedNs);
      if (!due.length) {
        await sleep(SYNC_PERIOD_MS);
        continue;
      }
      const body = new Blob(await Promise.all(due.map(({ packed }) => packed)));
      await insist(`${this.path}/frames`, () => body, (error) => this.#noteFailure(error));
      this.#frames.splice(0, due.length);
      this.#hostTrouble = "";
    }
  }

  #noteFailure(error) {
    if (error.cause === "host") this.#hostTrouble = error.message;
  }

  #hindrance() {
    const now = JSON.stringify([measureLayout(), frameSize()]);
    if (!cameraIsLive()) return "blind";
    if (now !== JSON.stringify([this.opening.layout, this.opening.frame_px])) return "moved";
    if (this.#hostTrouble || performance.now() - this.#heardMs > SILENCE_LIMIT_MS) return "offline";
    return document.hidden ? "hidden" : null;
  }

  /** Hides the stage while a scene on it could give a wrong label, or none. The host pauses on hearing of it. */
  #updateCover() {
    const hindrance = this.#hindrance();
    if (this.#finished || hindrance === this.#cover) return;
    if (!hindrance && this.#reports.length) return; // the host's scene is still one from before the pause
    this.#cover = hindrance;
    this.#scene = { id: 0, recorded: false };
    if (!hindrance) return showPanel(null);
    this.stage.freeze();
    this.#report(performance.now(), { kind: hindrance === "moved" ? "disturbed" : "covered" });
    this.#explain(hindrance);
  }

  async #explain(hindrance) {
    if (hindrance === "offline" || hindrance === "hidden") {
      const kept = "What is not sent yet is kept here and goes as soon as it can, so keep this page open.";
      return notice("Waiting for the host", `${this.#hostTrouble || "The connection is lost."} ${kept}`);
    }
    const [text, mend] =
      hindrance === "blind"
        ? ["The camera has stopped. Plug it in again, or close other apps that use it.", openCamera]
        : ["The screen has turned or changed. Hold it as before, in full screen, to go on.", enterFullScreen];
    while (this.#cover === hindrance && !this.#finished) {
      if ((await notice("Paused", text, "Continue", "Finish")) === "second") {
        return this.#report(performance.now(), { kind: "finish" });
      }
      await mend().catch(() => {});
    }
  }
}
