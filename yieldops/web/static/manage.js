// Dropping files, and showing that a slow form is at work. The forms work without this.

for (const form of document.querySelectorAll("form[data-busy]")) {
  const status = form.querySelector("[role=status]");
  const idle = status.textContent;
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy === "true") return event.preventDefault();
    form.ariaBusy = "true";
    status.textContent = form.dataset.busy;
  });
  addEventListener("pageshow", () => {
    form.ariaBusy = null;
    status.textContent = idle;
  });
}

// A changed answer has to be previewed before it can be confirmed.
for (const form of document.querySelectorAll("form[data-previewed]")) {
  form.addEventListener("input", () => {
    const confirm = form.querySelector("[name=confirm]");
    if (confirm) form.querySelector("[role=status]").textContent = "Preview your changes, then confirm.";
    confirm?.remove();
    form.querySelector("[data-preview]").classList.add("primary");
  });
}

for (const form of document.querySelectorAll("form.drop")) {
  const input = form.querySelector("[type=file]");
  const checkSizes = () => {
    const largest = Number(input.dataset.largest);
    const large = [...input.files].find((file) => file.size > largest);
    input.setCustomValidity(large ? `${large.name} is over the limit of ${largest.toLocaleString("en")} bytes.` : "");
  };
  input.addEventListener("change", checkSizes);

  // The whole page takes a drop, as the browser would otherwise leave it to open the file.
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.add("dragged");
  });
  addEventListener("dragleave", () => form.classList.remove("dragged"));
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    form.classList.remove("dragged");
    input.files = event.dataTransfer.files;
    checkSizes();
    if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
      input.setCustomValidity("Zip the folder first, or drop the files that are in it.");
    }
    form.requestSubmit();
  });
}
