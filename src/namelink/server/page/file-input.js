// File input by drag and drop anywhere on the page, or from the file picker.
import { showError } from "./api.js";
import { addListener, getById } from "./dom.js";
import { openTextFile } from "./editor.js";
import { isTableFile, openTableFile } from "./table.js";

async function openFirstFile([file, ...extraFiles]) {
  await (isTableFile(file) ? openTableFile : openTextFile)(file);
  if (extraFiles.length > 0 && getById("error").hidden) {
    const fileNames = extraFiles.map(({ name }) => name).join(", ");
    showError(`Only ${file.name} was opened, not ${fileNames}. Drop one file at a time.`);
  }
}

function handleDrop({ items, files }) {
  const directory = [...items]
    .map((item) => item.webkitGetAsEntry())
    .find((entry) => entry?.isDirectory);
  if (directory) {
    showError(`${directory.name} is a directory. Drop one of its files.`);
  } else if (files.length > 0) openFirstFile([...files]);
}

let dragDepth = 0; // dragenter on the next element fires before dragleave on the previous one

// Unless dragenter is cancelled as well as dragover, the browser opens a quickly dropped file.
for (const eventType of ["dragenter", "dragover", "dragleave", "drop"]) {
  addEventListener(eventType, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    dragDepth = {
      dragenter: dragDepth + 1,
      dragover: dragDepth || 1,
      dragleave: dragDepth - 1,
      drop: 0,
    }[eventType];
    document.body.classList.toggle("dropping", dragDepth > 0);
    if (eventType === "drop") handleDrop(event.dataTransfer);
  });
}

addListener("choose", "click", () => getById("file").click());
addListener("file", "change", ({ target }) => {
  if (target.files.length > 0) openFirstFile([...target.files]);
  target.value = "";
});
