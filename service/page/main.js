// Draws the page whenever its state changes, and takes up the work where the tab left it.

import { addFiles, recoverFiles } from "./choices.js";
import { openAddress } from "./jobs.js";
import { isAdmitted, resume } from "./session.js";
import { onUpdate } from "./state.js";
import { render } from "./vendor/preact.js";
import { html } from "./views/html.js";
import { Page } from "./views/page.js";

const draw = () => render(html`<${Page} />`, document.getElementById("page"));

await recoverFiles();
onUpdate(draw);
draw();
resume();

window.onhashchange = () => isAdmitted() && openAddress();
// A file that misses its box would otherwise be opened in place of the page.
document.ondragover = (event) => {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
};
document.ondrop = (event) => {
  if (event.defaultPrevented || !event.dataTransfer.files.length) return;
  event.preventDefault();
  addFiles([...event.dataTransfer.files]);
};
