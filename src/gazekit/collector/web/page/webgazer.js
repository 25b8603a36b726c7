// Gaze for any page, in the shape of WebGazer. Frames go to the host that has served this script, and are not stored.
// It is one classic script, since that is what a study that used WebGazer loads.

window.webgazer = (() => {
  const root = new URL(".", document.currentScript.src);
  const [LONGEST_PX, JPEG_QUALITY, MOST_UNDER_WAY, TIMEOUT_MS] = [960, 0.8, 3, 3000];
  const [POLLED_MS, HEARTBEAT_MS, STALE_MS] = [3000, 20_000, 500];
  const CLICK_SPAN_MS = [-400, 0]; // the eyes arrive before a click
  const DOT_GAP_MS = 150; // calls for one point that follow each other within this are one dot

  const make = (tag, style, properties) => Object.assign(document.createElement(tag), { style, ...properties });
  const fixed = "position: fixed; z-index: 99999; display: none;";
  const container = make("div", `${fixed} top: 0; left: 0; width: 320px; height: 240px;`, { id: "webgazerVideoContainer" });
  const video = make("video", "width: 100%; height: 100%; object-fit: cover; transform: scaleX(-1);", { id: "webgazerVideoFeed", muted: true, playsInline: true });
  const box = make("div", "position: absolute; inset: 12% 22%; border: 3px solid; border-color: red;", { id: "webgazerFaceFeedbackBox" });
  const dot = make("div", `${fixed} top: -6px; left: -6px; width: 12px; height: 12px; border-radius: 50%; background: #e0383e; pointer-events: none;`, { id: "webgazerGazeDot" });
  container.append(video, box);

  const shown = { video: true, box: true, dot: true };
  const tracker = { predictionReady: false };
  let [visit, beginning, worker, listener, failure, pendingDot] = Array(6).fill(null);
  let [isPaused, isAfresh, underWay, polledMs, beganMs, lessons] = [false, false, 0, -Infinity, 0, Promise.resolve()];
  const [polls, jpegs] = [[], new Map()];

  async function post(path, body) {
    const options = { method: "POST", body: body instanceof Blob ? body : JSON.stringify(body), credentials: "omit" };
    const response = await fetch(new URL(`embed/${path}`, root), { ...options, signal: AbortSignal.timeout(visit ? TIMEOUT_MS : 60_000) });
    if (!response.ok) throw Object.assign(new Error(`gazekit: ${await response.text()}`), { isRefusal: response.status < 500 });
    return response.json();
  }

  function askConsent() {
    const dialog = make("dialog", "max-width: 28em; padding: 1.5em; border: 0; border-radius: 12px; font: 17px/1.5 system-ui, sans-serif; text-align: left; box-shadow: 0 4px 40px #0005;");
    const words = `To work out where you look, this page sends pictures from your camera to ${root.host}. They are not stored there, and go nowhere else. The page itself learns where you look.`;
    const button = (textContent, colours) => make("button", `font: inherit; padding: 0.5em 1.1em; margin-right: 0.6em; border: 0; border-radius: 8px; ${colours}`, { textContent, onclick: () => dialog.close(textContent) });
    const title = make("h2", "margin: 0;", { textContent: "May this page follow your gaze?" });
    dialog.append(title, make("p", "", { textContent: words }), button("No, thank you", "background: #dfe3eb;"), button("I agree", "background: #2f62e8; color: white;"));
    document.body.append(dialog);
    dialog.showModal();
    return new Promise((resolve) => (dialog.onclose = () => (dialog.remove(), resolve(dialog.returnValue === "I agree"))));
  }

  async function begin() {
    await post("hello", {}).catch((error) => {
      throw error.isRefusal ? error : new Error(`gazekit: ${root.host} can't be reached, or ${location.origin} is not named with --origin.`);
    });
    if (!(await askConsent())) throw new Error("gazekit: the participant has not agreed.");
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "user", width: { ideal: 1280 }, height: { ideal: 720 } } });
    document.body.append(container, dot);
    await video.play();
    const sides = [screen.width, screen.height].sort((a, b) => (innerWidth > innerHeight ? b - a : a - b));
    const kind = !matchMedia("(pointer: coarse)").matches ? "laptop" : Math.min(...sides) < 600 ? "phone" : "tablet";
    const screen_px = (kind === "laptop" ? [screen.width, screen.height] : sides).map((side) => Math.round(side * devicePixelRatio));
    const source = `importScripts(${JSON.stringify(new URL("page/jpeg_worker.js", root))})`;
    worker = new Worker(URL.createObjectURL(new Blob([source], { type: "text/javascript" })));
    worker.onmessage = ({ data: { id, bytes } }) => (jpegs.get(id)(bytes), jpegs.delete(id));
    [visit, failure, beganMs] = [await post("begin", { agreed: true, kind, screen_px, frame_px: frameSize() }), null, performance.now()];
    webgazer.addMouseEventListeners();
    show({});
    follow(visit);
  }

  function frameSize() {
    const scale = Math.min(1, LONGEST_PX / Math.max(video.videoWidth, video.videoHeight));
    return [video.videoWidth, video.videoHeight].map((side) => Math.round(side * scale));
  }

  /** Where the viewport begins on its screen, in CSS pixels. What this gets wrong, the calibration gets wrong alike. */
  function corner() {
    const border = Math.max(0, (outerWidth - innerWidth) / 2);
    const [left, top] = [screenX + border - (screen.availLeft ?? 0), screenY + outerHeight - innerHeight - border - (screen.availTop ?? 0)];
    return [Math.min(Math.max(left, 0), Math.max(screen.width - innerWidth, 0)), Math.min(Math.max(top, 0), Math.max(screen.height - innerHeight, 0))];
  }

  const toNs = (timeMs) => Math.max(0, Math.round(timeMs * 1000) * 1000);

  /** As with WebGazer, asking gives a point even during a pause. Otherwise a pause sends no frame. */
  async function follow(own) {
    for (let sentMs = performance.now(), hasCalledBack = false; visit === own && !failure; ) {
      const timeMs = await new Promise((resolve) => {
        video.requestVideoFrameCallback?.((now, frame) => ((hasCalledBack = true), resolve(frame.captureTime || now)));
        if (!hasCalledBack) setTimeout(() => resolve(performance.now()), 40); // some browsers never do
        setTimeout(resolve, STALE_MS, null);
      });
      const isWanted = !isPaused || performance.now() - polledMs < POLLED_MS;
      if (timeMs === null) answer(null);
      if (isWanted && timeMs !== null && underWay < MOST_UNDER_WAY) (sentMs = timeMs), track(timeMs);
      else if (performance.now() - sentMs > HEARTBEAT_MS) (sentMs = performance.now()), post(`${own}/frames`, new Blob()).catch(fail);
    }
    answer(null);
  }

  async function track(timeMs) {
    underWay++;
    try {
      const [picture, [width, height]] = [await createImageBitmap(video), frameSize()];
      worker.postMessage({ id: timeMs, picture, width, height, quality: JPEG_QUALITY }, [picture]);
      const [jpeg, header] = [await new Promise((resolve) => jpegs.set(timeMs, resolve)), new DataView(new ArrayBuffer(18))];
      header.setBigInt64(0, BigInt(toNs(timeMs)), true);
      header.setUint32(12, jpeg.byteLength, true);
      const { point_px: point, notes } = await post(`${visit}/frames`, new Blob([header, jpeg]));
      if (!notes) return; // it was overtaken
      box.style.borderColor = notes.length ? "red" : "green"; // jsPsych looks only at the first change of a batch
      tracker.predictionReady = !notes.length;
      const [x, y] = corner().map((start, axis) => point && point[axis] / devicePixelRatio - start);
      answer(point && { x, y, t: timeMs });
    } catch (error) {
      fail(error);
      answer(null);
    } finally {
      underWay--;
    }
  }

  /** A frame that is lost on the way is not missed. A refusal is for good, and is thrown where the page's logging sees it. */
  function fail(error) {
    if (error.isRefusal && visit && !failure) reportError((failure = error));
  }

  function answer(gaze) {
    polls.splice(0).forEach((resolve, index) => resolve(index ? null : gaze));
    dot.style.display = gaze && shown.dot && !isPaused ? "block" : "none";
    if (gaze) dot.style.transform = `translate(${gaze.x}px, ${gaze.y}px)`;
    if (!isPaused && visit) listener?.(gaze, (gaze?.t ?? performance.now()) - beganMs);
  }

  /** One click, or a stretch of calls for one point, is one dot. It is taught once its frames have arrived. */
  function record(x, y) {
    const [nowMs, point] = [performance.now(), corner().map((start, axis) => ([x, y][axis] + start) * devicePixelRatio)];
    if (String(pendingDot?.point) !== String(point)) pendingDot = { point, fromMs: nowMs };
    const own = Object.assign(pendingDot, { untilMs: nowMs });
    clearTimeout(own.timer);
    own.timer = setTimeout(() => {
      if (pendingDot === own) pendingDot = null;
      const span = own.untilMs - own.fromMs > DOT_GAP_MS ? [own.fromMs, own.untilMs] : CLICK_SPAN_MS.map((ms) => own.fromMs + ms);
      const lesson = { dots: [[point, ...span.map(toNs)]], afresh: isAfresh };
      isAfresh = false;
      lessons = lessons.then(() => visit && post(`${visit}/dots`, lesson)).catch(fail);
    }, DOT_GAP_MS);
  }

  /** A video that is not displayed freezes in Safari, so it is made invisible instead. */
  function show(change) {
    Object.assign(shown, change);
    Object.assign(container.style, { display: "block", opacity: shown.video ? 1 : 0.01, pointerEvents: "none", clipPath: shown.video ? "" : "inset(0 99% 99% 0)" });
    box.style.visibility = shown.box ? "" : "hidden";
    if (!shown.dot) dot.style.display = "none";
  }

  const onClick = (event) => event.detail && record(event.clientX, event.clientY);
  const chained = (act) => (...values) => (act(...values), webgazer);
  const ignored = "showFaceOverlay setRegression setTracker applyKalmanFilter saveDataAcrossSessions".split(" ");
  const webgazer = {
    ...Object.fromEntries(ignored.map((name) => [name, () => webgazer])),
    params: {},
    begin: () => (beginning ??= begin()).then(() => webgazer, (error) => (webgazer.end(), Promise.reject(error))),
    isReady: () => Boolean(visit),
    pause: chained(() => (isPaused = true)),
    resume: async () => ((isPaused = false), webgazer),
    end: chained(() => {
      if (visit) navigator.sendBeacon(new URL(`embed/${visit}/end`, root));
      video.srcObject?.getTracks().forEach((track) => track.stop());
      for (const element of [container, dot]) element.remove();
      worker?.terminate();
      webgazer.removeMouseEventListeners();
      [visit, beginning, underWay] = [null, null, 0];
    }),
    getCurrentPrediction: () => ((polledMs = performance.now()), new Promise((resolve) => (visit && !failure ? polls.push(resolve) : resolve(null)))),
    getTracker: () => tracker,
    setGazeListener: chained((callback) => (listener = callback)),
    clearGazeListener: chained(() => (listener = null)),
    recordScreenPosition: chained((x, y, type = "click") => type === "click" && !isPaused && record(x, y)),
    clearData: async () => (isAfresh = true),
    addMouseEventListeners: chained(() => document.addEventListener("click", onClick, true)),
    removeMouseEventListeners: chained(() => document.removeEventListener("click", onClick, true)),
    showVideo: chained((video) => show({ video })),
    showVideoPreview: chained((video) => show({ video })),
    showFaceFeedbackBox: chained((box) => show({ box })),
    showPredictionPoints: chained((dot) => show({ dot })),
  };
  addEventListener("pagehide", webgazer.end);
  return webgazer;
})();
