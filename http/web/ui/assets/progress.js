// Shows a progress bar while a long action sends its reports. The action's final dialog then takes the bar's place.
(() => {
  const dialog = document.getElementById("dialog");
  const element = (name, properties) => Object.assign(document.createElement(name), properties);

  function open(title) {
    const box = element("div", { className: "stack" });
    box.append(
      element("h2", { id: "dialog-title", textContent: title }),
      element("progress", { ariaLabel: title }),
      element("p", { role: "status" }),
      element("p", { className: "hint", textContent: "It goes on if you leave this page, but you will not see the result." }),
    );
    dialog.replaceChildren(box);
    if (!dialog.open) dialog.showModal();
    return box;
  }

  document.addEventListener("htmx:beforeSend", ({ detail: { xhr, requestConfig } }) => {
    if (requestConfig.verb != "post") return;
    let box;
    xhr.addEventListener("progress", () => {
      if (!xhr.responseText.startsWith("<!--progress ")) return;
      const latest = [...xhr.responseText.slice(-2000).matchAll(/^<!--progress (.*)-->$/gm)].pop();
      if (!latest) return;
      const { title, text, done, total } = JSON.parse(latest[1]);
      xhr.begun = true;
      box ??= open(title);
      if (total) Object.assign(box.querySelector("progress"), { max: total, value: done });
      box.querySelector("[role=status]").textContent = text;
    });
    xhr.addEventListener("error", () => box?.isConnected && dialog.close());
  });
})();
