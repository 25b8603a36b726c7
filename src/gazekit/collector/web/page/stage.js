// Draws scenes, and tells when each has appeared. What a scene means is the host's business.

import { video } from "./camera.js";
import { element } from "./panels.js";

const PREVIEW_PERIOD_MS = 45;
const PAINTERS = {
  Box(pen, box) {
    pen.beginPath();
    if (pen.roundRect) pen.roundRect(box.x, box.y, box.width, box.height, box.corner_radius);
    else pen.rect(box.x, box.y, box.width, box.height);
    pen.fill();
  },
  Circle(pen, circle, elapsedNs) {
    const share = circle.duration_ns ? Math.min(1, elapsedNs / circle.duration_ns) : 0;
    pen.beginPath();
    pen.arc(circle.x, circle.y, Math.max(0, circle.radius + (circle.end_radius - circle.radius) * share), 0, 2 * Math.PI);
    pen.fill();
  },
  Text(pen, text) {
    const family = text.cell_width ? "ui-monospace, monospace" : "system-ui, sans-serif";
    pen.font = `${text.italic ? "italic" : ""} ${text.bold ? "bold" : ""} ${text.size}px ${family}`;
    pen.textAlign = text.align;
    pen.direction = text.right_to_left ? "rtl" : "ltr";
    pen.textBaseline = "middle";
    if (!text.cell_width) return pen.fillText(text.text, text.x, text.y);
    [...text.text].forEach((letter, cell) => pen.fillText(letter, text.x + cell * text.cell_width, text.y, text.cell_width));
  },
  Picture(pen, { box, bitmap }) {
    pen.imageSmoothingQuality = "high";
    pen.drawImage(bitmap, box.x, box.y, box.width, box.height);
  },
  Preview(pen, { box }) {
    const scale = Math.max(box.width / video.videoWidth, box.height / video.videoHeight);
    const [width, height] = [box.width / scale, box.height / scale];
    const [left, top] = [(video.videoWidth - width) / 2, (video.videoHeight - height) / 2];
    pen.setTransform(-1, 0, 0, 1, box.x + box.width, box.y);
    pen.drawImage(video, left, top, width, height, 0, 0, box.width, box.height);
    pen.resetTransform();
  },
};

export class Stage {
  canvas = element("stage");
  #pen = this.canvas.getContext("2d", { alpha: false });
  #request = 0;
  #drawn = null;

  /** `overlay()` gives shapes to draw over any scene. */
  constructor([width, height], overlay = () => []) {
    this.overlay = overlay;
    Object.assign(this.canvas, { width, height, hidden: false });
  }

  /** A frame's drawing is on the screen when the next frame begins, so that is the time that `onShown` gets. */
  show(scene, onShown) {
    const movingNs = Math.max(0, ...scene.shapes.map((shape) => (shape.type === "Preview" ? Infinity : (shape.duration_ns ?? 0))));
    let [onsetMs, drawnMs] = [null, 0];
    const animate = (nowMs) => {
      if (onsetMs === null) onShown?.((onsetMs = nowMs));
      const elapsedNs = (nowMs - onsetMs) * 1e6;
      const periodMs = movingNs === Infinity ? PREVIEW_PERIOD_MS : 0;
      if (movingNs && nowMs - drawnMs >= periodMs) {
        this.#draw(scene, elapsedNs);
        drawnMs = nowMs;
      }
      if (elapsedNs < movingNs) this.#request = requestAnimationFrame(animate);
    };
    this.freeze();
    this.canvas.style.cursor = scene.hides_pointer ? "none" : "";
    this.#request = requestAnimationFrame(() => {
      this.#draw(scene, 0);
      this.#request = requestAnimationFrame(animate);
    });
  }

  /** For an overlay that has changed. */
  redraw() {
    if (this.#drawn) this.#draw(...this.#drawn);
  }

  freeze() {
    this.#drawn = null;
    cancelAnimationFrame(this.#request);
  }

  close() {
    this.freeze();
    this.canvas.hidden = true;
  }

  pointOf(event) {
    const box = this.canvas.getBoundingClientRect();
    return [((event.clientX - box.x) * this.canvas.width) / box.width, ((event.clientY - box.y) * this.canvas.height) / box.height];
  }

  #draw(scene, elapsedNs) {
    this.#drawn = [scene, elapsedNs];
    this.#pen.fillStyle = scene.background;
    this.#pen.fillRect(0, 0, this.canvas.width, this.canvas.height);
    for (const shape of [...scene.shapes, ...this.overlay()]) {
      this.#pen.fillStyle = shape.colour;
      PAINTERS[shape.type](this.#pen, shape, elapsedNs);
    }
  }
}
