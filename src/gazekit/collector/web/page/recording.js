// One session: scenes come from the host, and reports, snapshots and frames go back, each at its own pace.

import { cameraIsLive, frameSize, nextFrame, video } from "./camera.js";
import { Echoes } from "./echo.js";
import { JpegFrames, openEncoder } from "./encoders.js";
import { packed, takeJpeg } from "./frames.js";
import { explain } from "./hindrances.js";
import { keepAwake, measureLayout } from "./layout.js";
import { request, sleep } from "./link.js";
import { Outbox, pathOfVisit } from "./outbox.js";
import { element, showPanel, showSending } from "./panels.js";
import { decodePictures } from "./pictures.js";
import { listenForPresses, takeText } from "./presses.js";
import { Stage } from "./stage.js";

const SYNC_PERIOD_MS = 400;
const UPLOAD_PERIOD_MS = 400;
const SNAPSHOT_PERIOD_MS = { recorded: 1000, preview: 350 };
const SNAPSHOT_QUALITY = 0.5;
const SILENCE_LIMIT_MS = 2500;
const CHECK_PATIENCE_MS = 1000;
const BLIND_LIMIT_MS = 5000;
const UNSENT_BYTES = { shown: 500_000, resume: 40e6, pause: 100e6 };

/** Thrown where nothing is stored yet, so that the session can simply begin again. */
export class Restart extends Error {}

export class Recording {
  #echoes = new Echoes();
  #encoder = null;
  #lastReportNs = 0;
  #syncedNs = 0;
  #heardMs = performance.now();
  #filmedMs = performance.now();
  #scene = { id: 0 };
  /** The latest stretch of scenes that are recorded. */
  #stretch = { fromNs: Infinity, untilNs: -1 };
  #cover = null;
  #told = "";
  /** How many bytes the host must have, and had, when it began to wait for the video of a check. */
  #awaited = null;
  #stored = false;
  #finished = false;
  #whyStopped = null;
  #over = new AbortController();
  #wake = () => {};

  /** `zeroMs` is time 0 of the session on the page's clock, which stamps frames and presses alike. */
  constructor({ id, snapshot_px }, opening, zeroMs) {
    const path = pathOfVisit(id);
    Object.assign(this, { path, snapshotPx: snapshot_px, opening, zeroMs, outbox: new Outbox(path) });
    this.stage = new Stage(opening.layout.stage_px, () => this.#echoes.now().shapes);
  }

  /** Resolves once the host has everything: to the count of `samples` or null, and `whyStopped` if the host did that. */
  async run() {
    const { signal } = this.#over;
    const keep = (frame) => signal.aborted || this.outbox.addFrame(frame);
    this.#encoder = await openEncoder(this.opening.frame_px, keep);
    this.outbox.onUndecodable = () => (this.#encoder = new JpegFrames(keep));
    this.#heardMs = this.#filmedMs = performance.now();
    showPanel(null);
    listenForPresses(this.stage, () => this.#cover || this.#finished, (timeMs, press) => this.#press(timeMs, press), signal);
    addEventListener("beforeunload", (event) => this.#stored && event.preventDefault(), { signal });
    addEventListener("pagehide", () => this.#leave(), { signal });
    addEventListener("resize", () => this.#updateCover(), { signal });
    document.addEventListener("visibilitychange", () => (keepAwake(), this.#updateCover()), { signal });
    const timer = setInterval(() => this.#updateCover(), 100);
    try {
      this.#sendSnapshots();
      await Promise.all([this.#sync(), this.#capture(), this.#upload()]);
      return { samples: await showSending(this.outbox, this.outbox.finish()), whyStopped: this.#whyStopped };
    } catch (error) {
      this.#over.abort();
      const mayRestart = error instanceof Restart || (!this.#stored && (error.isUnknown || error.isOver));
      if (error.isOver || !this.#stored) await this.outbox.discard();
      else this.outbox.leave();
      throw mayRestart ? new Restart() : error;
    } finally {
      this.#finished = true;
      this.#over.abort();
      clearInterval(timer);
      takeText(false);
      element("unsent").hidden = element("check").hidden = true;
      this.stage.close();
    }
  }

  #toNs = (timeMs) => Math.max(0, Math.round((timeMs - this.zeroMs) * 1000) * 1000);

  /** Times rise strictly, which is how the host knows a report that it has had before. */
  #report(timeMs, fields) {
    const report = { ...fields, time_ns: (this.#lastReportNs = Math.max(this.#lastReportNs + 1000, this.#toNs(timeMs))) };
    this.outbox.addReport(report);
    this.#wake();
    return report;
  }

  #press(timeMs, press) {
    this.#echoes.add(this.#report(timeMs, { ...press, focus_px: this.#echoes.now().focus_px }));
    this.stage.redraw();
  }

  #leave() {
    this.#noteShown(false, this.#report(performance.now(), { kind: "covered" }).time_ns);
    this.outbox.closeBatch();
  }

  async #sync() {
    while (!this.#finished) {
      const waiting = this.outbox.reports.length;
      const answer = await this.outbox.sync(() => ({ now_ns: this.#toNs(performance.now()), scene: this.#scene.id }));
      const answeredNs = this.outbox.reports.length ? this.outbox.reports[0].time_ns - 1 : Infinity;
      [this.#syncedNs, this.#heardMs, this.#whyStopped] = [answer.now_ns, performance.now(), answer.why_stopped];
      [this.#stored, this.#finished] = [answer.stored, answer.finished && !(answer.stored && this.outbox.reports.length)];
      if (this.#stored) this.outbox.beginSaving();
      if (this.#cover === "moved" && !this.#stored) throw new Restart();
      if (answer.scene) await decodePictures(answer.scene);
      if (answer.scene && !this.#cover && !answer.finished) this.#show(answer.scene, answeredNs);
      else if (waiting) this.#echoes.settle(answeredNs), this.stage.redraw();
      if (this.outbox.reports.length || this.#finished) continue;
      const leftMs = answer.expires_ns === null ? Infinity : answer.expires_ns / 1e6 + 1 - (performance.now() - this.zeroMs);
      // An idle request would still be on its way when the scene's time is up.
      const waitMs = leftMs < SYNC_PERIOD_MS + 2 * this.outbox.lagMs ? Math.max(leftMs, 5) : SYNC_PERIOD_MS;
      await new Promise((resolve) => setTimeout((this.#wake = resolve), waitMs));
    }
    this.#noteShown(false, this.#toNs(performance.now()));
  }

  #show(scene, answeredNs) {
    this.#scene = scene;
    this.#echoes.begin(scene, answeredNs);
    takeText(Boolean(scene.typing));
    this.stage.show(scene, (timeMs) => {
      const { time_ns } = this.#report(timeMs, { kind: "shown", scene: scene.id });
      this.#echoes.shown(time_ns);
      this.#noteShown(scene.recorded, time_ns);
    });
  }

  #noteShown(isRecorded, timeNs) {
    const isOpen = this.#stretch.untilNs === Infinity;
    if (isRecorded && !isOpen) this.#stretch = { fromNs: timeNs, untilNs: Infinity };
    if (!isRecorded && isOpen) this.#stretch.untilNs = timeNs;
  }

  /** Only frames from a scene that is recorded are encoded. The host counts skipped numbers as dropped frames. */
  async #capture() {
    let [number, last, lastStretch] = [0, { timeMs: -Infinity }, null];
    while (!this.#finished) {
      const frame = await nextFrame();
      if (!frame) continue;
      this.#filmedMs = performance.now();
      const [timeNs, stretch, encoder] = [this.#toNs(frame.timeMs), this.#stretch, this.#encoder];
      const [gapMs, isMoved] = [frame.timeMs - last.timeMs, String(frameSize()) !== String(this.opening.frame_px)];
      if (timeNs < stretch.fromNs || timeNs >= stretch.untilNs || isMoved || gapMs < encoder.periodMs || encoder.isBusy) continue;
      const periods = Math.floor(Math.min(gapMs, SILENCE_LIMIT_MS) / (encoder.periodMs + 10));
      number += Math.max(1, Math.min(periods, frame.number - last.number || Infinity));
      encoder.add(video, timeNs, number, stretch !== lastStretch);
      [last, lastStretch] = [frame, stretch];
    }
    await this.#encoder.close();
  }

  /** The host keeps a frame by what showed at its time, so a frame never goes ahead of the reports. */
  async #upload() {
    while (!this.#finished) {
      if (!(await this.outbox.sendFrames(this.#syncedNs, true))) await sleep(UPLOAD_PERIOD_MS);
    }
  }

  /** For the check of the face, which can't wait for the video. One that fails is not missed. */
  async #sendSnapshots() {
    while (this.snapshotPx && !this.#finished) {
      const pause = sleep(SNAPSHOT_PERIOD_MS[this.#scene.recorded ? "recorded" : "preview"]);
      const frame = !this.#cover && (await nextFrame());
      if (frame) {
        const jpeg = await takeJpeg(video, SNAPSHOT_QUALITY, this.snapshotPx);
        const body = new Blob([packed(jpeg, { timeNs: this.#toNs(frame.timeMs) })]);
        if (!this.#finished && (await request(`${this.path}/look`, body).catch(() => ({}))).is_news) this.#wake();
      }
      await pause;
    }
  }

  #hindrance() {
    const [nowMs, { trouble, lagMs, unsentBytes }] = [performance.now(), this.outbox];
    if (document.hidden) this.#filmedMs = nowMs;
    if (!cameraIsLive() || nowMs - this.#filmedMs > BLIND_LIMIT_MS) return "blind";
    if (JSON.stringify([measureLayout(), frameSize()]) !== JSON.stringify([this.opening.layout, this.opening.frame_px])) return "moved";
    if (trouble || nowMs - this.#heardMs > SILENCE_LIMIT_MS + 4 * lagMs) return "offline";
    if (unsentBytes > UNSENT_BYTES[this.#cover === "behind" ? "resume" : "pause"]) return "behind";
    return document.hidden ? "hidden" : null;
  }

  /** Hides the stage while a scene on it could give a wrong label, or none. The host pauses on hearing of it. */
  #updateCover() {
    const [hindrance, { unsentBytes }] = [this.#hindrance(), this.outbox];
    element("unsent").hidden = this.#finished || this.#scene.recorded || unsentBytes < UNSENT_BYTES.shown;
    element("unsent").textContent = `Sending: ${(unsentBytes / 1e6).toFixed(1)} MB to go`;
    this.#showCheckProgress();
    if (this.#finished) return;
    if (hindrance === this.#cover) return hindrance === "offline" && this.#told !== this.#news() && this.#explain(hindrance);
    if (!hindrance && this.outbox.reports.length) return; // the host's scene is still one from before the pause
    this.#cover = hindrance;
    this.#scene = { id: 0 };
    this.#wake();
    if (!hindrance) return showPanel(null);
    this.stage.freeze();
    takeText(false);
    this.#noteShown(false, this.#report(performance.now(), { kind: hindrance === "moved" ? "disturbed" : "covered" }).time_ns);
    this.#explain(hindrance);
  }

  #news() {
    return `${this.outbox.trouble} ${this.outbox.isKept}`;
  }

  /** The host works out a check's result from the video, so on a slow line it first waits for that. */
  #showCheckProgress() {
    const { addedBytes, unsentBytes } = this.outbox;
    const sentBytes = addedBytes - unsentBytes;
    this.#awaited = this.#scene.awaits_video ? (this.#awaited ?? { from: sentBytes, until: addedBytes, sinceMs: performance.now() }) : null;
    element("check").hidden = !this.#awaited || this.#finished || performance.now() - this.#awaited.sinceMs < CHECK_PATIENCE_MS;
    if (!this.#awaited) return;
    const { from, until } = this.#awaited;
    const isSent = sentBytes >= until;
    element("check-text").textContent = isSent ? "Working out the result" : `Sending your video: ${((until - sentBytes) / 1e6).toFixed(1)} MB to go`;
    Object.assign(element("check-progress"), { max: until - from || 1, value: isSent ? until - from || 1 : sentBytes - from });
  }

  #explain(hindrance) {
    this.#told = this.#news();
    const holds = () => this.#cover === hindrance && !this.#finished;
    explain(hindrance, this.opening.layout, this.outbox, holds, () => this.#report(performance.now(), { kind: "finish" }));
  }
}
