// Shows times in the viewer's time zone, and keeps relative times up to date.
(() => {
  const format = options => new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  const day = { month: "short", day: "numeric" }, minute = { hour: "2-digit", minute: "2-digit" }, second = { ...minute, second: "2-digit" };
  const whole = format({ year: "numeric", ...day, ...second, fractionalSecondDigits: 3, timeZoneName: "short" });
  const thisYear = format({ ...day, ...second }), otherYear = format({ year: "numeric", ...day, ...second });
  const two = n => String(n).padStart(2, "0");

  const forms = {
    time: at => (at.getFullYear() == new Date().getFullYear() ? thisYear : otherYear).format(at),
    slot: format({ weekday: "short", ...day, ...minute }).format,
    clock: format(minute).format,
    day: format(day).format,
    ago(at) {
      const seconds = Math.round((at - Date.now()) / 1000), far = Math.abs(seconds);
      const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => far >= size) ?? [1, "s"];
      const span = `${Math.floor(far / size)} ${unit}`;
      return far < 2 ? "just now" : seconds > 0 ? `in ${span}` : `${span} ago`;
    },
    countdown(at) {
      const left = Math.ceil((at - Date.now()) / 1000), hours = Math.floor(left / 3600), minutes = Math.floor(left / 60) % 60;
      return left <= 0 ? "now" : `in ${hours ? `${hours}:${two(minutes)}` : minutes}:${two(left % 60)}`;
    },
  };

  function show(selector) {
    for (const time of document.querySelectorAll(selector)) {
      const at = new Date(time.dateTime), text = forms[time.dataset.as](at);
      if (time.textContent != text) time.textContent = text;
      time.title ||= whole.format(at);
    }
  }

  // A datetime-local control has no time zone. So it gets an RFC 3339 time in data-instant, and sends RFC
  // 3339 back.
  const pickers = root => root.querySelectorAll("input[type=datetime-local]");
  const given = new WeakMap(); // The original instants. A local time is ambiguous when the clocks go back.

  function localise() {
    show("time[data-as]");
    for (const picker of pickers(document)) {
      const at = new Date(picker.dataset.instant);
      delete picker.dataset.instant;
      if (isNaN(at) || picker == document.activeElement && picker.value) continue;
      picker.value = picker.defaultValue = new Date(at - at.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
      given.set(picker, { local: picker.value, at });
    }
  }

  function inUTC(root, values) {
    for (const picker of pickers(root)) {
      const at = given.get(picker)?.local == picker.value ? given.get(picker).at : new Date(+new Date(picker.value) + ("through" in picker.dataset ? 59999 : 0));
      if (picker.value && values.has(picker.name)) values.set(picker.name, at.toISOString());
    }
  }

  document.addEventListener("formdata", event => inUTC(event.target, event.formData), true);
  document.addEventListener("htmx:configRequest", ({ detail }) => inUTC(detail.elt.closest("form") ?? detail.elt, detail.formData));
  document.addEventListener("onset:restore", ({ target, detail }) => {
    for (const picker of pickers(target)) picker.dataset.instant = detail.get(picker.name) ?? "";
    localise();
  }, true);
  document.addEventListener("htmx:afterSwap", localise);
  setInterval(show, 1000, "time[data-as=ago], time[data-as=countdown]");
  localise();
})();
