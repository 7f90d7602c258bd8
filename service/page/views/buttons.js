// Small parts that several views use.

import { html } from "./html.js";

export const RemoveButton = ({ what, onClick }) =>
  html`<button type="button" class="remove" aria-label="Remove ${what}" title="Remove" onClick=${onClick}>×</button>`;

export function DropBox({ id, multiple, button, beside, onFiles, children }) {
  const light = (isOver) => (event) => event.currentTarget.classList.toggle("over", isOver);
  const drop = (event) => {
    event.preventDefault();
    light(false)(event);
    if (event.dataTransfer.files.length) onFiles([...event.dataTransfer.files]);
  };
  const choose = ({ target }) => {
    const files = [...target.files];
    target.value = ""; // so that a file can be mended and chosen again
    if (files.length) onFiles(files);
  };
  return html`<div class="drop" onDragOver=${light(true)} onDragLeave=${light(false)} onDrop=${drop}>
    ${children}
    <input id=${id} type="file" multiple=${multiple} hidden onChange=${choose} />
    <button type="button" onClick=${() => document.getElementById(id).click()}>${button}</button>
    ${beside}
  </div>`;
}
