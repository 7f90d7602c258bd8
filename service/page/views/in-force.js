// The settings that will be sent, folded or not, as they were understood.

import { clearValues } from "../choices.js";
import { applies, columnsOf, isSet, parsed, valuesOf } from "../form/request.js";
import { state } from "../state.js";
import { RemoveButton } from "./buttons.js";
import { html } from "./html.js";

export function InForce({ fields }) {
  const [values, columns] = [valuesOf(state), columnsOf(state)];
  const set = fields.filter((field) => isSet(field, values));
  const sent = set.filter((field) => applies(field, state));
  const idle = set.filter(({ name, initial }) => initial === undefined && !sent.some((field) => field.name === name));
  const chip = (field) => {
    const { value, fault } = parsed(field, values, columns);
    const label = field.title ?? field.label;
    return html`<li key=${field.name} class=${fault ? "fault" : ""}>
      <span>${label.replace(", in %", "")}: <b>${fault ? "needs mending" : field.type.words(value)}</b></span>
      ${field.initial === undefined && html`<${RemoveButton} what="the setting ${label}" onClick=${() => clearValues([field])} />`}
    </li>`;
  };
  return html`<div class="in-force">
    ${sent.length > 0 && html`<ul aria-label="Settings in force"><li class="note">In force</li>${sent.map(chip)}</ul>`}
    ${idle.length > 0 && html`<p class="note doubt">Kept, but not used here: ${[...new Set(idle.map(({ label }) => label.replace(", in %", "")))].join("; ")}.</p>`}
  </div>`;
}
