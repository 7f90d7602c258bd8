// Refusals and warnings, each with the fields that settle it, so that the remedy is never off the screen.

import { setValue } from "../choices.js";
import { HISTORY_FIELDS } from "../form/history-fields.js";
import { QUESTION_FIELDS } from "../form/question-fields.js";
import { applies, columnsOf } from "../form/request.js";
import { inPercent } from "../form/types.js";
import { read } from "../reading.js";
import { state } from "../state.js";
import { Component } from "../vendor/preact.js";
import { Field } from "./controls.js";
import { html, withCode } from "./html.js";

const MOST_CANDIDATES = 12;

// The fields that a cause points at, or that its message names: in backticks, or bare if no ordinary word is spelt so.
function remedies(causes) {
  const fields = [...HISTORY_FIELDS, ...QUESTION_FIELDS].filter((field) => applies(field, state));
  const named = (name) => fields.find((field) => field.name === name);
  const ofCause = ({ field, message }) => [
    (field ?? "").split(/\W+/).map(named).findLast(Boolean),
    ...[...message.matchAll(/`(?:history\.|constraints\.)?(\w+)[`=[]|\b([a-z]+(?:_[a-z]+)+)\b/g)].map(([, quoted, bare]) => named(quoted ?? bare)),
  ];
  return [...new Set(causes.flatMap(ofCause).filter(Boolean))];
}

// The values that the messages offer for a field: a choice in backticks, a column, or the ways to read a file in quotes.
function candidates({ name, type }, causes) {
  const offers = (value) => causes.some(({ message }) => new RegExp(`\`${name}(\` (set )?(to|is) (\`\\w+\` or )?\`|=)${value}\``).test(message));
  if (type.options) return Object.keys(type.options).filter((value) => value && offers(value));
  if (type.suggests === "name") return [...columnsOf(state)].filter((column) => causes.some(({ message }) => message.includes(`\`${name}\` to ${column}.`)));
  const cause = causes.find(({ field, code }) => field === name && code?.startsWith("ambiguous"));
  return [...(cause?.message ?? "").matchAll(/(?<=[:,] |or |and )'(.+?)'(?=[,. ])/g)].map(([, value]) => value);
}

function Candidates({ field, causes }) {
  const listed = candidates(field, causes).slice(0, MOST_CANDIDATES);
  const pick = (value) => {
    setValue(field.name, value);
    read();
  };
  const button = (value) => html`<button type="button" onClick=${() => pick(value)}>${field.type.words(value)}</button>`;
  return listed.length > 0 && html`<div class="actions">${listed.map(button)}</div>`;
}

export class Refusal extends Component {
  componentDidMount() {
    this.box.scrollIntoView({ block: "nearest" });
  }

  componentDidUpdate(before) {
    if (before.causes !== this.props.causes) this.componentDidMount();
  }

  render({ id, causes, children }) {
    const fields = remedies(causes);
    const inPercentFields = fields.some(({ type }) => type.unit === "%");
    const decimal = inPercentFields && causes.map(({ message }) => message.match(/\b0\.\d+(?![\d%])/)?.[0]).find(Boolean);
    return html`<div id=${id} class="callout bad" ref=${(box) => void (this.box = box)}>
      <div role="alert">${causes.map(({ message }) => html`<p>${withCode(message)}</p>`)}</div>
      ${decimal && html`<p class="note">Messages give limits as decimals: ${decimal} is ${inPercent(decimal)}.</p>`}
      <div class="fields">
        ${fields.map((field) => html`<${Field} key=${field.name} field=${field} remedy="${id}-"><${Candidates} field=${field} causes=${causes} /><//>`)}
      </div>
      ${children}
    </div>`;
  }
}

// A warning has no fields beside it, so it calls them by their labels.
function withLabels(message) {
  return message.replace(/`(\w+)`/g, (code, name) => {
    const field = HISTORY_FIELDS.find((one) => one.name === name);
    return field ? `“${field.title ?? field.label}”` : code;
  });
}

export const Warnings = ({ notices }) =>
  notices.length > 0 &&
  html`<div class="callout caution">${notices.map(({ message }) => html`<p>${withCode(withLabels(message))}</p>`)}</div>`;
