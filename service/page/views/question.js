// The second step: what to compute, and the job that does it.

import { setValue } from "../choices.js";
import { HISTORY_FIELDS } from "../form/history-fields.js";
import { QUESTIONS, QUESTION_FIELDS, QUESTION_SECTIONS } from "../form/question-fields.js";
import { valuesOf } from "../form/request.js";
import { cancel, compute } from "../jobs.js";
import { state } from "../state.js";
import { Section } from "./controls.js";
import { html } from "./html.js";
import { InForce } from "./in-force.js";
import { Refusal } from "./messages.js";

function Questions() {
  const { question } = valuesOf(state);
  return html`<div class="questions" role="radiogroup" aria-label="Question">
    ${Object.entries(QUESTIONS).map(
      ([kind, { title, hint }]) => html`<label>
        <input type="radio" name="question" value=${kind} checked=${kind === question} onChange=${() => setValue("question", kind)} />
        <b>${title}</b><small>${hint}</small>
      </label>`,
    )}
  </div>`;
}

function statusOf({ isSending, trouble, job, files, answer }) {
  if (isSending) return "Sending…";
  if (trouble) return `${trouble} The job is not lost: trying again…`;
  if (!job) return files.length || answer ? "" : "First choose a history.";
  const running = `Computing: ${Math.round(100 * job.progress)}%. You may leave this page and come back.`;
  return { queued: "Waiting for a worker…", running, succeeded: "Writing the report…", cancelled: "Cancelled." }[job.status];
}

function Progress() {
  const { job, isSending, files } = state;
  const isRunning = Boolean(job && !job.ended_at);
  return html`<div class="actions">
    <button class="primary" disabled=${!files.length || isSending}>Compute</button>
    ${isRunning && html`<button type="button" onClick=${cancel}>Cancel</button>`}
    ${isRunning && html`<progress aria-label="Progress" value=${job.progress} />`}
    <span id="status" class="note" role="status">${statusOf(state)}</span>
  </div>`;
}

export function Question() {
  const submit = (event) => {
    event.preventDefault();
    compute();
  };
  return html`<form id="question" onSubmit=${submit} novalidate>
    <h2>2. Question</h2>
    <${Questions} />
    ${QUESTION_SECTIONS.map((section) => html`<${Section} ...${section} />`)}
    <div class="summary">
      <${InForce} fields=${[...QUESTION_FIELDS, ...HISTORY_FIELDS]} />
      ${state.causes && html`<${Refusal} id="refused" causes=${state.causes} />`}
      <${Progress} />
    </div>
  </form>`;
}
