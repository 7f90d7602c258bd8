// The control of each type of field, and the sections that they stand in.

import { setAccountsFile, setValue } from "../choices.js";
import { applies, columnsOf, isSet, parsed, valuesOf } from "../form/request.js";
import { read } from "../reading.js";
import { state } from "../state.js";
import { DropBox, RemoveButton } from "./buttons.js";
import { html } from "./html.js";

const MOST_SUGGESTIONS = 40;

// A list's suggestions complete its last name.
function suggestions({ suggests }, typed, columns) {
  const [, before, last] = suggests === "names" ? typed.match(/^(.*,\s*)?(.*)$/) : [null, "", typed];
  const matching = [...columns].filter((name) => name.toLowerCase().includes(last.toLowerCase()));
  const spelt = (name) => (suggests === "names" && name.includes(",") ? `"${name}"` : name);
  return matching.slice(0, MOST_SUGGESTIONS).map((name) => (before ?? "") + spelt(name));
}

function Input({ field: { type, placeholder }, typed = "", set, columns, ...rest }) {
  const list = type.suggests ? `${rest.id}-list` : undefined;
  const blank = typeof placeholder === "function" ? placeholder(valuesOf(state)) : placeholder;
  return html`<span class="box" data-unit=${type.unit}>
    <input ...${rest} value=${typed} onInput=${(event) => set(event.target.value)} placeholder=${blank} list=${list}
      inputmode=${type.inputMode} autocomplete="off" autocapitalize="off" spellcheck=${false} />
    ${list && html`<datalist id=${list}>${suggestions(type, typed, columns).map((one) => html`<option value=${one} />`)}</datalist>`}
  </span>`;
}

function Select({ field: { type }, typed = "", set, columns, ...rest }) {
  const option = ([value, words]) => html`<option key=${value} value=${value} selected=${value === typed}>${words}</option>`;
  return html`<select ...${rest} onInput=${(event) => set(event.target.value)}>
    ${Object.entries(type.options).map(option)}
    ${type.hasRules && html`<optgroup label="One rule">${state.rules.map(({ name, summary }) => option([name, `${name}: ${summary}`]))}</optgroup>`}
  </select>`;
}

const Checkbox = ({ field, typed, set, columns, ...rest }) =>
  html`<input ...${rest} type="checkbox" checked=${typed} onInput=${(event) => set(event.target.checked)} />`;

function Lines({ field: { example }, typed = "", set, columns, ...rest }) {
  const names = columns.size > 1 ? [...columns] : ["SPY", "IEF"];
  const placeholder = `such as\n${example.map((amount, place) => `${names[place]} ${amount}`).join("\n")}`;
  return html`<textarea ...${rest} rows=${Math.min(Math.max(3, typed.split("\n").length), 8)} wrap="off" spellcheck=${false}
    autocapitalize="off" placeholder=${placeholder} value=${typed} onInput=${(event) => set(event.target.value)} />`;
}

function Rows({ field: { type }, typed = [], set, columns, id }) {
  const cell = (row, place, column) => {
    const props = { id: `${id}-${place}-${column.name}`, field: column, typed: row[column.name], columns };
    return html`<div class="field">
      <label for=${props.id}>${column.label}</label>
      <${Input} ...${props} set=${(text) => set(typed.with(place, { ...row, [column.name]: text }))} />
    </div>`;
  };
  return html`<div role="group" aria-labelledby="${id}-label">
    ${typed.map(
      (row, place) => html`<div class="row">
        ${type.columns.map((column) => cell(row, place, column))}
        <${RemoveButton} what="this ${type.noun}" onClick=${() => set(typed.toSpliced(place, 1))} />
      </div>`,
    )}
    <button type="button" onClick=${() => set([...typed, {}])}>Add a ${type.noun}</button>
  </div>`;
}

function AccountsFile({ id }) {
  const file = state.accountsFile;
  return html`<${DropBox} id=${id} onFiles=${setAccountsFile} button=${file ? "Choose another" : "Choose a file"}>
    ${file
      ? html`<p><b>${file.name}</b> <${RemoveButton} what=${file.name} onClick=${() => setAccountsFile([])} /></p>`
      : html`<p class="note">A broker's export, with a row for each position of one account or many.</p>`}
  <//>`;
}

const CONTROLS = { input: Input, select: Select, checkbox: Checkbox, lines: Lines, rows: Rows, file: AccountsFile };

// A field may be drawn a second time, as the `remedy` beside a refusal, where it also shows the name that messages use.
export function Field({ field, remedy = "", children }) {
  const { name, label, title, type, hint, wide } = field;
  const [values, columns] = [valuesOf(state), columnsOf(state)];
  const { value, fault } = parsed(field, values, columns);
  const doubt = value !== undefined && type.doubt?.(value, values[name], columns);
  const remark = fault || doubt || (value !== undefined && type.echo?.(value)) || hint;
  const id = remedy + name;
  return html`<div class="field ${type.control} ${wide ? "wide" : ""}" onChange=${() => read()}>
    <label id="${id}-label" for=${id}>${(remedy && title) || label} ${remedy && html`<code>${name}</code>`}</label>
    <${CONTROLS[type.control]} id=${id} field=${field} typed=${values[name]} set=${(typed) => setValue(name, typed)} columns=${columns}
      aria-invalid=${Boolean(fault)} aria-describedby="${id}-remark" />
    <small id="${id}-remark" class=${fault ? "fault" : doubt ? "doubt" : ""}>${remark}</small>
    ${children}
  </div>`;
}

// One with a title is folded, and says how many of its fields are set.
export function Section({ title, fields }) {
  const shown = fields.filter((field) => applies(field, state));
  if (!shown.length) return null;
  const grid = html`<div class="fields">${shown.map((field) => html`<${Field} key=${field.name} field=${field} />`)}</div>`;
  if (!title) return grid;
  const set = shown.filter((field) => isSet(field, state.values)).length;
  return html`<details><summary>${title} ${set > 0 && html`<span class="badge">${set} set</span>`}</summary>${grid}</details>`;
}
