// Keeps the unsaved values of each form with data-keep in the tab's session storage, and restores them. So they
// survive a link, Back, a reload and signing in again.
(() => {
  const keyOf = form => `onset ${form.dataset.keep}`;
  const valuesOf = form => String(new URLSearchParams(new FormData(form)));
  const loaded = new Map(), edited = new Set();

  // The storage may be full or switched off. The browser then asks before it leaves the page.
  let unkept = false;
  function stored(use) {
    try {
      return use(sessionStorage);
    } catch {
      unkept = true;
    }
  }
  addEventListener("beforeunload", event => unkept && edited.size && event.preventDefault());

  function keep(form) {
    if (!edited.has(form) || form.querySelector("[data-restoring]")) return;
    const values = valuesOf(form);
    stored(storage => values == loaded.get(form) ? storage.removeItem(keyOf(form)) : storage.setItem(keyOf(form), values));
  }

  function forget(form) {
    edited.delete(form);
    stored(storage => storage.removeItem(keyOf(form)));
  }

  function restore(form, values) {
    for (const control of form.elements) {
      if (!control.name || control.type == "datetime-local") continue;
      if (control.type == "checkbox") control.checked = values.has(control.name, control.value);
      else if (values.has(control.name)) control.value = values.get(control.name);
    }
    form.querySelector("[data-restored]").hidden = false;
    edited.add(form);
    form.dispatchEvent(new CustomEvent("onset:restore", { detail: values })); // An editor has to draw the controls first.
  }

  document.addEventListener("DOMContentLoaded", () => {
    for (const form of document.querySelectorAll("form[data-keep]")) {
      loaded.set(form, valuesOf(form));
      const kept = stored(storage => storage.getItem(keyOf(form)));
      if (kept && kept != loaded.get(form)) restore(form, new URLSearchParams(kept));
      for (const name of ["input", "onset:edit"]) form.addEventListener(name, () => edited.add(form) && keep(form));
      form.addEventListener("htmx:afterRequest", () => keep(form));
    }
  });

  document.addEventListener("htmx:beforeOnLoad", ({ detail: { elt, xhr } }) => {
    const form = elt.closest("form[data-keep]") ?? (elt.closest("dialog") && document.querySelector(elt.getAttribute("hx-include")));
    if (form && xhr.getResponseHeader("Onset-Saved") && !elt.matches("[data-saves-nothing]")) forget(form);
  });

  document.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-discard]")) return;
    forget(target.closest("form"));
    if (!target.href) location.reload();
  });

  document.addEventListener("submit", ({ target }) => {
    if (!target.matches("[data-sign-out]")) return;
    edited.clear();
    stored(storage => storage.clear());
  });

  // A page from the back/forward cache shows an old state, and perhaps the data of a session that has ended.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
})();
