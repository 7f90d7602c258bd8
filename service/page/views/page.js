// The whole page: its head, the key, the recent jobs and the three steps.

import { startOver } from "../choices.js";
import { QUESTIONS } from "../form/question-fields.js";
import { addressOf, listRecent } from "../jobs.js";
import { forgetKey, isAdmitted, useKey } from "../session.js";
import { PREFIX, state } from "../state.js";
import { Answer } from "./answer.js";
import { History } from "./history.js";
import { html, moment } from "./html.js";
import { Question } from "./question.js";

function SignIn() {
  const submit = (event) => {
    event.preventDefault();
    useKey(event.target.elements.key.value);
  };
  return html`<form id="sign-in" class="field" onSubmit=${submit}>
    <label for="key">API key</label>
    <input id="key" type="password" autocomplete="off" required aria-invalid=${state.keyRefused} />
    ${state.keyRefused && html`<p class="fault" role="alert">The service does not know that key. Check it, or ask whoever runs the service for one.</p>`}
    <small>It is kept only in this tab, until you close it.</small>
    <div class="actions"><button class="primary">Use this key</button></div>
  </form>`;
}

function Recent() {
  const line = (listed) => {
    const job = listed.id === state.job?.id ? state.job : listed;
    return html`<li key=${job.id}>
      <a href=${addressOf(job)} aria-current=${addressOf(job) === location.hash}>${[QUESTIONS[job.kind].title, state.asked[job.id]?.title].filter(Boolean).join(": ")}</a>
      <span class="note">${moment(job.created_at)}</span>
      <span class="badge ${job.status}">${job.status}</span>
    </li>`;
  };
  return html`<details id="recent" onToggle=${listRecent}>
    <summary>Recent jobs</summary>
    <ul>${state.recent.map(line)}</ul>
  </details>`;
}

export function Page() {
  const hasWork = state.files.length > 0 || Object.keys(state.values).length > 0;
  const clear = () => confirm("Clear the files and every choice? Finished jobs stay.") && startOver();
  return html`<header>
      <h1>Tangency</h1>
      <nav>
        ${hasWork && html`<button onClick=${clear}>Start over</button>`}
        ${state.key && html`<button onClick=${forgetKey}>Change or forget the key</button>`}
        <a href="${PREFIX}/docs">API</a>
      </nav>
      <p>From a history of prices or returns to weights and orders, with a test of how they would have done.</p>
    </header>
    <main>
      ${isAdmitted()
        ? html`${state.recent.length > 0 && html`<${Recent} />`}<${History} /><${Question} />${state.answer && html`<${Answer} />`}`
        : html`<${SignIn} />`}
    </main>`;
}
