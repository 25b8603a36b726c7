// The researcher's page. It asks the host for every participant's row, again and again.

import { request, sleep } from "./link.js";

const PERIOD_MS = 1000;
const SLOW = { lagMs: 400, unsentMb: 5 };
const HEADS = [...document.querySelectorAll("th")].map((head) => head.textContent);

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function connection({ silent_s, lag_ms, unsent_mb }) {
  if (silent_s) return [`Silent for ${silent_s.toFixed(0)} s`, "bad"];
  if (lag_ms === undefined) return [""];
  const isSlow = lag_ms > SLOW.lagMs || unsent_mb > SLOW.unsentMb;
  return [`${lag_ms.toFixed(0)} ms${unsent_mb >= 1 ? `, ${unsent_mb.toFixed(1)} MB to send` : ""}`, isSlow ? "poor" : "good"];
}

/** For each column its content, and perhaps a class. */
function cells({ participant, link, done, asked, samples, is_built, again, now }) {
  const face = now?.face;
  return [
    [participant],
    [now ? `${now.doing} on ${now.device}` : link ? `Link ${link}` : ""],
    [now?.share_done === undefined ? "" : make("progress", { value: now.share_done, title: `${Math.floor(100 * now.share_done)}%` })],
    face ? [face.text, face.good ? "good" : face.blocks ? "bad" : "poor"] : [""],
    now ? connection(now) : [""],
    [asked ? `${done} of ${asked}` : `${done}`, done === asked ? "good" : ""],
    [is_built ? `${samples}` : `about ${samples}`],
    [again.join("; "), "bad"],
  ];
}

let lastRows = [];

function show(rows) {
  lastRows = rows;
  document.querySelector("table").classList.remove("stale");
  const count = (holds) => rows.filter(holds).length;
  const parts = [`${count((row) => row.now)} connected`, `${count((row) => row.done === row.asked)} done`, `${count((row) => row.again.length)} to record again`];
  document.getElementById("summary").textContent = `${parts.join(", ")}, of ${rows.length}.`;
  const lines = rows.map((row) => {
    const line = make("tr");
    cells(row).forEach(([content, className = ""], column) => {
      const cell = line.appendChild(make("td", { className }));
      cell.dataset.label = HEADS[column];
      if (content) cell.append(content);
    });
    return line;
  });
  document.querySelector("tbody").replaceChildren(...lines);
}

/** What anybody is doing now is unknown, so only the counts are kept. */
function showHostIsDown() {
  show(lastRows.map((row) => ({ ...row, now: null })));
  document.querySelector("table").classList.add("stale");
  document.getElementById("summary").textContent = "The host can't be reached. These are the last figures that it gave.";
}

for (;;) {
  const startMs = performance.now();
  await request("overview").then(show, showHostIsDown);
  await sleep(Math.max(PERIOD_MS, 10 * (performance.now() - startMs))); // a large study must not slow its participants
}
