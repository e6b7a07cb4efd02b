// Asks the server to draw the editor again after each change. The form is aria-busy until the reply arrives.
(() => {
  const editor = document.getElementById("editor");
  if (!editor) return;
  const form = editor.closest("form"), state = () => change + new URLSearchParams(new FormData(form));
  let change = "", restored, sent, timer, waiting = [];

  Idiomorph.defaults.ignoreActiveValue = true;

  // The controls are locked while rows are rearranged, or else a click would reach a row that is about to move.
  function redraw(delay) {
    editor.inert = Boolean(change || restored);
    form.ariaBusy = "true";
    clearTimeout(timer);
    timer = setTimeout(() => htmx.trigger(editor, "redraw"), delay);
  }

  async function askToReplace(select) {
    const chosen = select.value, custom = form.elements[select.dataset.replaces].value;
    select.value = "";
    if (await onset.ask(`The preset replaces your expression ${custom}, which is then lost.`, "Replace it")) select.value = chosen;
    redraw(0);
  }

  // A test or a backtest is about the trigger as it was then, so an edit takes the result away.
  let edits = 0;
  function outdateResults(name) {
    edits++;
    for (const result of form.querySelectorAll("[data-result]:not(:empty)")) {
      result.replaceChildren(Object.assign(document.createElement("p"), { className: "hint", textContent: "The trigger has been edited since. Try it again." }));
    }
    if (/^(account$|settings\.)/.test(name)) document.getElementById("latest")?.replaceChildren();
  }
  form.addEventListener("htmx:beforeSend", ({ detail }) => detail.xhr.edits = edits);
  form.addEventListener("htmx:afterSwap", ({ detail }) => {
    if (detail.target.matches("[data-result]") && detail.xhr.edits != edits) outdateResults("");
  });

  form.addEventListener("onset:restore", ({ detail }) => {
    restored = detail;
    editor.dataset.restoring = "";
    redraw(0);
  });

  editor.addEventListener("input", ({ target }) => {
    outdateResults(target.name);
    if (target.value && form.elements[target.dataset.replaces]?.value) askToReplace(target);
    else redraw(target.matches("select, [type=checkbox]") ? 0 : 300);
  });

  document.addEventListener("click", ({ target }) => {
    const choice = target.closest("[data-choose]");
    if (choice) {
      form.elements[choice.dataset.choose].value = choice.value;
      choice.closest("dialog").close();
    }
    if (!choice && !target.dataset.change) return;
    change = target.dataset.change ?? change;
    outdateResults(choice?.dataset.choose);
    form.dispatchEvent(new Event("onset:edit"));
    redraw(0);
  });

  // An account or a secret may have been made in another tab.
  document.addEventListener("visibilitychange", () => document.hidden || redraw(0));

  // Enter in a field would click the save button. It saves nothing, but inside a panel it clicks the panel's own button.
  form.querySelector("button.primary").addEventListener("click", event => {
    if (event.detail || !document.activeElement.matches("input, select")) return;
    event.preventDefault();
    document.activeElement.closest("[data-panel]")?.querySelector("[hx-post]").click();
  });

  // An action waits until the redraw has added the controls that the last change needs.
  form.addEventListener("htmx:confirm", event => {
    const { elt, question, issueRequest } = event.detail;
    if (elt == editor || question || !form.ariaBusy) return;
    event.preventDefault();
    waiting = [issueRequest];
  });

  const onRedraw = (name, listener) => editor.addEventListener(name, event => event.target == editor && listener(event));
  let outdated;

  onRedraw("htmx:configRequest", ({ detail }) => {
    if (restored) {
      for (const name of new Set(detail.formData.keys())) detail.formData.delete(name);
      for (const [name, value] of restored) detail.formData.append(name, value);
    }
    detail.formData.set("change", change);
    [sent, outdated] = [state(), false];
  });

  // A reply is dropped if the user typed something while it was on its way.
  onRedraw("htmx:beforeSwap", event => {
    if ((outdated = sent != state())) event.preventDefault();
  });

  onRedraw("htmx:afterRequest", ({ detail }) => {
    if (outdated) return redraw(100);
    const actions = waiting.splice(0);
    if (restored && !detail.successful) return; // The editor stays locked, so that the kept values are not overwritten.
    editor.inert = false;
    if (detail.successful) follow(...change.split(" "));
    clearTimeout(timer);
    const lost = change && !detail.successful;
    [change, restored, form.ariaBusy] = ["", null, null];
    if (!lost) for (const issueRequest of actions) issueRequest(true);
  });

  // follow moves the focus after a row is added, moved or removed.
  function follow(verb, path) {
    const find = (field, inside) => editor.querySelector(`[data-field="${CSS.escape(field)}"] > ${inside}`);
    if (verb == "add") find(path, ".line:nth-last-child(2) :is(input:not([type=hidden]), select, textarea)")?.focus();
    if (verb == "raise") find(path, ".handles > button:enabled")?.focus();
    if (verb == "remove") find(path.replace(/\[\d+\]$/, ""), ":last-child > button")?.focus();
  }
})();
