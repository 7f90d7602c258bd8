// The third step: the service's own report, and the files to take away.

import { QUESTIONS } from "../form/question-fields.js";
import { computeRequest } from "../form/request.js";
import { saveReport, saveResult } from "../jobs.js";
import { state } from "../state.js";
import { html, moment } from "./html.js";

// The frame is as tall as the report, so that only the page scrolls.
function fit({ target: frame }) {
  const { body } = frame.contentDocument;
  const resize = () => (frame.style.height = `${body.offsetHeight + 1}px`);
  new ResizeObserver(() => requestAnimationFrame(resize)).observe(body);
  resize();
  frame.closest("section").scrollIntoView();
}

function staleness(asked) {
  if (!asked) return state.files.length > 0 && "This answer is from another tab or program, and not from the choices above.";
  return asked.signature !== computeRequest(state).signature && "This answer is for earlier choices. Compute again to bring it up to date.";
}

export function Answer() {
  const { job, report, lack } = state.answer;
  const asked = state.asked[job.id];
  const stale = staleness(asked);
  return html`<section id="answer">
    <h2>3. Answer <span class="note">of ${moment(job.ended_at)}</span></h2>
    ${stale && html`<p id="stale" class="callout caution">${stale}</p>`}
    <div class="actions">
      <button onClick=${() => saveResult("text/csv", "csv")}>${QUESTIONS[job.kind].table} as CSV</button>
      <button disabled=${!report} onClick=${saveReport}>Save the report</button>
      <button disabled=${!report} onClick=${() => document.getElementById("report").contentWindow.print()}>Print</button>
      <button onClick=${() => saveResult("application/json", "json")}>JSON</button>
    </div>
    ${report
      ? html`<iframe key=${job.id} id="report" title="The report" sandbox="allow-same-origin allow-modals" srcdoc=${report} onLoad=${fit} />`
      : html`<p class="callout caution">There is a result to save, but no report. ${lack}</p>`}
    ${asked && html`<details><summary>The same with curl</summary><pre id="curl">${asked.curl}</pre></details>`}
  </section>`;
}
