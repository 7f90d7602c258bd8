// The first step: the files, and how they were understood.

import { addFiles, clearValues, removeFiles, useSample } from "../choices.js";
import { HISTORY_FIELDS, HISTORY_SECTIONS } from "../form/history-fields.js";
import { isSet } from "../form/request.js";
import { counted } from "../form/types.js";
import { read } from "../reading.js";
import { state, update } from "../state.js";
import { DropBox, RemoveButton } from "./buttons.js";
import { Section } from "./controls.js";
import { html, withCode } from "./html.js";
import { InForce } from "./in-force.js";
import { Refusal, Warnings } from "./messages.js";

const MOST_NAMES = 12;
const FREQUENCIES = { 1: "yearly", 4: "quarterly", 12: "monthly", 52: "weekly", 252: "daily", 365: "daily" };

const some = (names) => names.slice(0, MOST_NAMES).join(", ") + (names.length > MOST_NAMES ? ` and ${names.length - MOST_NAMES} more` : "");
const dates = ({ start, end }) => (start ? `${start} to ${end}` : "no dates");

function FileLine({ file }) {
  const described = state.described[file.id];
  return html`<li>
    <b>${file.name}</b>
    <span class="note">${described && `${counted(described.assets.length, "column")}, ${dates(described)}`}</span>
    <${RemoveButton} what=${file.name} onClick=${() => removeFiles([file])} />
  </li>`;
}

function Reading({ history, assets, warnings, notes }) {
  const { periods, periods_per_year, kind, unit } = history;
  const values = kind === "prices" ? kind : `${unit} ${kind.replace("_", " ")}`;
  const period = `${FREQUENCIES[periods_per_year] ?? ""} period`.trim();
  return html`<div class="callout good">
      <p><b>${counted(assets.length, "asset")} and ${counted(periods, period)}</b>, ${dates(history)}, read as <b>${values}</b>.</p>
      <p class="note">${some(assets)}</p>
      ${notes.map(({ message }) => html`<p class="note">${withCode(message)}</p>`)}
    </div>
    <${Warnings} notices=${warnings} />`;
}

function Outcome() {
  const { reading, isReading } = state;
  if (!reading) return isReading && html`<p class="note">Reading…</p>`;
  if (!reading.causes) return html`<${Reading} ...${reading} />`;
  return html`<${Refusal} id="unread" causes=${reading.causes}>
    ${reading.failed && html`<button type="button" onClick=${() => read({ again: true })}>Read again</button>`}
  <//>`;
}

function Settings() {
  const inForce = html`<${InForce} fields=${HISTORY_FIELDS} />`;
  if (!state.inherited || !HISTORY_FIELDS.some((field) => isSet(field, state.values))) return inForce;
  const settle = (fields) => {
    update({ inherited: false });
    clearValues(fields);
  };
  return html`<div id="inherited" class="callout caution">
    <p>The files have changed, and these settings still hold.</p>
    ${inForce}
    <div class="actions">
      <button type="button" onClick=${() => settle([])}>Keep them</button>
      <button type="button" onClick=${() => settle(HISTORY_FIELDS)}>Clear them</button>
    </div>
  </div>`;
}

export function History() {
  const { files, fileRemark, isReading } = state;
  const beside = files.length
    ? files.length > 1 && html`<button type="button" onClick=${() => removeFiles(files)}>Remove all</button>`
    : html`<button type="button" onClick=${useSample}>Use the synthetic sample</button>`;
  return html`<section id="history">
    <h2>1. History</h2>
    <${DropBox} id="files" multiple button=${files.length ? "Add files" : "Choose files"} beside=${beside} onFiles=${addFiles}>
      ${files.length
        ? html`<ul class="files">${files.map((file) => html`<${FileLine} key=${file.id} file=${file} />`)}</ul>`
        : html`<p>Drop prices or returns here, as CSV, Excel or Parquet: one table, or a file for each asset.</p>`}
    <//>
    ${fileRemark && html`<p class="doubt" role="status">${fileRemark}</p>`}
    <${Settings} />
    <div id="read" aria-live="polite" aria-busy=${isReading}><${Outcome} /></div>
    ${files.length > 0 && HISTORY_SECTIONS.map((section) => html`<${Section} ...${section} />`)}
  </section>`;
}
