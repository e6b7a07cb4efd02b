// Handles what surrounds an action: the CSRF token, the confirmation, dialogs and refusals.
(() => {
  const on = (name, listener) => document.addEventListener(name, listener);
  const paragraph = (className, textContent) => Object.assign(document.createElement("p"), { className, textContent });
  const toasts = document.getElementById("toasts"), dialog = document.getElementById("dialog"), confirmation = document.getElementById("confirm");

  function toast(text) {
    const message = paragraph("toast bad", text);
    toasts.replaceChildren(message);
    setTimeout(() => message.remove(), 10000);
  }

  // The close event comes a moment after the dialog has closed. By then the dialog may be open again for the
  // next question.
  let answer = null;
  function resolveQuestion() {
    answer?.(confirmation.returnValue == "yes");
    answer = null;
  }
  confirmation.addEventListener("close", () => confirmation.open || resolveQuestion());

  // ask shows a confirmation, and resolves to whether the user pressed the button with this label.
  function ask(question, label) {
    resolveQuestion();
    document.getElementById("question").textContent = question;
    confirmation.querySelector("[value=yes]").textContent = label;
    confirmation.returnValue = "no";
    confirmation.showModal();
    return new Promise(resolve => answer = resolve);
  }

  window.onset = { ask, toast };
  for (const flash of toasts.children) setTimeout(() => flash.remove(), 6000);

  on("htmx:configRequest", ({ detail }) => {
    if (detail.verb != "get") detail.formData.set("onset:csrf", document.querySelector("meta[name='onset:csrf']").content);
  });

  on("htmx:confirm", async event => {
    const { question, elt, issueRequest } = event.detail;
    if (!question) return;
    event.preventDefault();
    const button = elt.matches("form") ? elt.querySelector("button.primary") : elt;
    if (await ask(question, button?.textContent.trim() || "Go on")) issueRequest(true);
  });

  on("htmx:afterSwap", ({ detail }) => {
    if (detail.target != dialog) return;
    if (!dialog.open) dialog.showModal();
    dialog.querySelector("input:not([type=hidden]), select, textarea")?.focus();
  });

  // A dialog with data-reload is the result of a change that the page behind it does not show yet.
  dialog.addEventListener("close", () => {
    if (dialog.querySelector("[data-reload]")) location.reload();
    if (!dialog.open) dialog.replaceChildren();
  });

  // Refusals

  const sentence = text => text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, ".");

  // controlOf finds the control of a field such as steps[0].url, or else the control of the field's nearest
  // parent.
  function controlOf(form, field) {
    for (let name = field; name; name = name.replace(/(^|[.[])[^.[]*$/, "")) {
      const quoted = CSS.escape(name), control = form.querySelector(`[data-field="${quoted}"], [name="${quoted}"]:not([type=hidden])`);
      if (control?.checkVisibility()) return [control, name];
    }
    return [];
  }

  function faultText({ field, message, line, column }, shownAt) {
    const place = [line && `line ${line}`, column && `column ${column}`].filter(Boolean).join(", ");
    const text = field && field != shownAt ? `${field}: ${message}` : sentence(field && /^(is|must|has) /.test(message) ? `this ${message}` : message);
    return place ? `${text} (${place})` : text;
  }

  function showFault(form, fault) {
    const [control, name] = controlOf(form, fault.field);
    const message = paragraph(control ? "error" : "banner bad", faultText(fault, name));
    message.role = "alert";
    message.dataset.fault = "";
    control?.setAttribute("aria-invalid", "true");
    if (!control) form.prepend(message);
    else if (control.closest(".field")) control.closest(".field").append(message);
    else control.after(message);
    return control ?? message;
  }

  function clearFaults(form) {
    for (const message of form.querySelectorAll("[data-fault]")) message.remove();
    for (const control of form.querySelectorAll("[aria-invalid]")) control.removeAttribute("aria-invalid");
  }

  function refuse({ elt, requestConfig }, faults) {
    if (elt.matches("[data-live]")) return toast("This page is not up to date. " + faultText(faults[0]));
    const form = elt.closest("form, dialog > *");
    if (!form) return toast(faults.map(fault => faultText(fault)).join(" "));
    clearFaults(form);
    const [first] = faults.map(fault => showFault(form, fault));
    if (!["submit", "click"].includes(requestConfig.triggeringEvent?.type)) return; // Do not move the focus while the user is typing.
    first.scrollIntoView({ block: "center" });
    first.focus();
  }

  on("htmx:beforeSwap", ({ detail }) => {
    const form = detail.requestConfig.elt.closest("form");
    if (form && !detail.isError) clearFaults(form);
  });

  on("htmx:responseError", ({ detail }) => {
    const ours = detail.xhr.getResponseHeader("Content-Type") == "application/json";
    refuse(detail, ours ? JSON.parse(detail.xhr.response) : [{ message: `the server answered with status ${detail.xhr.status}` }]);
  });

  on("htmx:sendError", ({ detail }) => {
    const message = detail.xhr.begun ? "the connection broke after the work had begun, so it may have been finished or not" : "Onset cannot be reached";
    refuse(detail, [{ message }]);
  });

  // Small controls

  async function copy(button) {
    const source = button.previousElementSibling;
    getSelection().selectAllChildren(source);
    if (!navigator.clipboard) return; // Plain HTTP has no clipboard API. The user can copy the selection.
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
    setTimeout(() => {
      button.textContent = "Copy";
      getSelection().empty();
    }, 1500);
  }

  on("click", ({ target }) => {
    if (target.matches("[data-copy]")) copy(target);
    if (target.matches("[data-close]")) dialog.close();
  });

  on("input", ({ target }) => target.form?.querySelector("#preview")?.replaceChildren());
  on("htmx:afterSwap", ({ detail }) => detail.target.id == "preview" && detail.target.scrollIntoView({ block: "nearest" }));

  on("change", ({ target }) => {
    if (target.matches("[data-filters] :is(select, [type=checkbox])")) target.form.requestSubmit();
  });

  // On a phone, each cell of a stacked table shows its column's heading.
  function labelCells() {
    for (const table of document.querySelectorAll(".stacked table")) {
      const headings = [...table.tHead.rows[0].cells].map(heading => heading.children.length ? "" : heading.textContent);
      for (const cell of table.querySelectorAll(":scope > tbody > tr > td")) if (headings[cell.cellIndex]) cell.dataset.label = headings[cell.cellIndex];
    }
  }
  on("htmx:afterSwap", labelCells);
  labelCells();

  for (const current of document.querySelectorAll(":is(.sidebar, .tabs) [aria-current]")) current.parentElement.scrollLeft = current.offsetLeft - innerWidth / 3;
})();
