// What a press changes on the screen at once, while the host's next scene is on its way. The scene says what that is.

const MAX_UNANSWERED = 50;

export class Echoes {
  #scene = { echoes: [] };
  #onsetNs = Infinity;
  #presses = [];

  /** A new scene answers the presses up to `answeredNs`. */
  begin(scene, answeredNs) {
    [this.#scene, this.#onsetNs] = [scene, Infinity];
    this.settle(answeredNs);
  }

  shown(timeNs) {
    this.#onsetNs = timeNs;
  }

  settle(answeredNs) {
    this.#presses = this.#presses.filter((press) => press.time_ns > answeredNs);
  }

  add(press) {
    if (this.#presses.length < MAX_UNANSWERED) this.#presses.push(press);
  }

  /** The `shapes` to draw over the scene, and the `focus_px` that they show, if they have moved it. */
  now() {
    return this.#scene.typing ? this.#typed(this.#scene.typing) : this.#matched();
  }

  #matched() {
    const found = { shapes: [] };
    let echoes = this.#scene.echoes;
    for (const press of this.#presses) {
      const echo = echoes.find((each) => this.#matches(each, press));
      if (!echo) continue;
      found.shapes.push(...echo.shapes);
      [found.focus_px, echoes] = [echo.focus_px ?? undefined, echo.then];
    }
    return found;
  }

  #matches({ key, within, during_ns: during }, press) {
    const elapsedNs = press.time_ns - this.#onsetNs;
    if (press.kind === "text" || ["escape", "back"].includes(press.key) || (key && press.key !== key)) return false;
    if (during && !(during[0] <= elapsedNs && elapsedNs <= during[1])) return false;
    return !within || (press.point_px && Math.hypot(press.point_px[0] - within.x, press.point_px[1] - within.y) <= within.radius);
  }

  /** Letters up to the end of the line, or to the first press that does more than type. */
  #typed({ style, paper, caret }) {
    const letters = [];
    for (const press of this.#presses) {
      if (press.key === "backspace" && letters.length) letters.pop();
      else if (press.point_px || (press.key ?? "other") !== "other") break;
      letters.push(...(press.text ?? ""));
    }
    letters.splice(Math.max(0, Math.floor(paper.width / style.cell_width) - 1));
    if (!letters.length) return { shapes: [] };
    const width = letters.length * style.cell_width;
    const shapes = [{ ...paper, width: width + caret.width }, { ...style, text: letters.join("") }, { ...caret, x: caret.x + width }];
    return { shapes, focus_px: [style.x + width, style.y] };
  }
}
