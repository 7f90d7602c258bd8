// From the forms to requests, and from answers to the views.

import { PREFIX, Problem, call, curlLine, describe, follow, submit, useKey } from "./api.js";
import { byId, clearProblem, showAnswer, showProblem, showProgress, showReading } from "./views.js";

const SAMPLE = `${PREFIX}/static/page/sample.csv`;
const PRESETS = byId("strategy").length;

let chosen = null; // the files, and the path that they came from if they are the sample
let latestReading = 0;
let running = false;
let shown = null; // the request that the answer on the page is for

function fieldsOf(form) {
  const given = [...new FormData(form)].filter(([, value]) => value !== "");
  for (const box of form.querySelectorAll("[name=long_only]:not(:checked)")) given.push([box.name, "false"]);
  return given.map(([name, value]) => [name, value === "[]" ? "" : value]); // a query's empty list
}

function currentRequest() {
  const kind = byId("kind").value;
  const strategy = byId("strategy").value;
  const own = { weights: { strategy }, backtests: { strategies: strategy, with_weights: true } }[kind] ?? {};
  const query = new URLSearchParams([...Object.entries(own), ...fieldsOf(byId("asking")), ...fieldsOf(byId("reading"))]);
  return { kind, query, chosen };
}

function refresh() {
  for (const label of document.querySelectorAll("[data-kinds]")) {
    label.hidden = label.control.disabled = !label.dataset.kinds.split(" ").includes(byId("kind").value);
  }
  byId("run").disabled = running || !chosen;
  const now = currentRequest();
  byId("stale").hidden = now.chosen === shown?.chosen && `${now.kind}?${now.query}` === `${shown.kind}?${shown.query}`;
}

async function loadRules() {
  const rules = await (await call(`${PREFIX}/v1/rules`)).json();
  byId("strategy").length = PRESETS;
  byId("strategy").append(...rules.map(({ name, summary }) => new Option(`${name}: ${summary}`, name)));
}

async function signIn() {
  clearProblem();
  useKey(byId("key").value.trim());
  await loadRules();
  byId("sign-in").hidden = true;
  await read();
}

function choose(files, source) {
  if (!files.length) return;
  // What was stated about another file, such as its unit, would silently misread this one.
  if (chosen) byId("reading").reset();
  chosen = { files, source };
  byId("read").textContent = "Reading…";
  return read();
}

async function chooseSample() {
  await choose([new File([await (await call(SAMPLE)).blob()], "sample.csv")], SAMPLE);
}

async function read() {
  if (!chosen) return;
  const reading = ++latestReading;
  clearProblem();
  refresh();
  const outcome = await describe(chosen.files, fieldsOf(byId("reading"))).catch((error) => error);
  if (reading !== latestReading) return;
  if (!(outcome instanceof Error)) return showReading(chosen.files, outcome);
  byId("read").replaceChildren();
  showProblem(outcome, byId("read"));
}

async function compute() {
  const request = currentRequest();
  const { files, source } = request.chosen;
  clearProblem();
  byId("answer").hidden = true;
  running = true;
  refresh();
  try {
    showProgress("Sending…");
    const job = await awaitJob(await submit(request.kind, files, request.query));
    if (job.error) throw new Problem(job.error);
    if (job.status === "cancelled") return;
    showProgress("Writing the report…");
    const get = async (path, Accept) => (await call(path, { headers: { Accept } })).blob();
    const [report, csv, json] = await Promise.all([
      get(job.links.report, "text/html"),
      get(job.links.result, "text/csv"),
      get(job.links.result, "application/json"),
    ]);
    shown = request;
    await showAnswer(request.kind, { report, csv, json }, curlLine(request.kind, files, request.query, source));
  } finally {
    running = false;
    showProgress("");
    refresh();
  }
}

async function awaitJob(job) {
  const cancel = byId("cancel");
  cancel.onclick = guarded(() => call(job.links.cancel, { method: "POST" }), byId("asking"));
  cancel.hidden = false;
  const show = ({ status, progress }) =>
    showProgress(status === "queued" ? "Waiting for a worker…" : `${Math.round(100 * progress)}%`, progress);
  return follow(job, show).finally(() => (cancel.hidden = true));
}

// A handler whose failure is shown below `place`.
function guarded(action, place) {
  return async (event) => {
    event?.preventDefault();
    try {
      await action(event);
    } catch (error) {
      showProblem(error, place);
    }
  };
}

byId("sign-in").onsubmit = guarded(signIn, byId("sign-in"));
byId("browse").onclick = () => byId("files").click();
byId("sample").onclick = guarded(chooseSample, byId("read"));
byId("reading").onchange = ({ target }) => {
  if (!target.files) return read();
  const files = [...target.files];
  target.value = ""; // so that a file can be mended and chosen again
  choose(files);
};
byId("asking").oninput = refresh;
byId("asking").onsubmit = guarded(compute, byId("asking"));
document.ondragover = (event) => {
  event.preventDefault();
  byId("drop").classList.add("over");
};
document.ondragleave = () => byId("drop").classList.remove("over");
document.ondrop = (event) => {
  event.preventDefault();
  document.ondragleave();
  choose([...event.dataTransfer.files]);
};

refresh();
if (byId("sign-in").hidden) guarded(loadRules, byId("asking"))();
