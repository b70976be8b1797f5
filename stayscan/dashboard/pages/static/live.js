// Applies filters as they change, and replaces the parts marked data-live when the data changes.
(() => {
  const POLL_MS = 3000;
  // A busy store changes all the time, and a page that keeps moving cannot be read.
  const REST_MS = 10000;

  document.addEventListener("change", (event) => {
    if (event.target.matches(".filters select")) event.target.form.requestSubmit();
  });

  document.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  }, true);

  document.addEventListener("click", (event) => {
    if (event.target.closest("[data-print]")) print();
  });

  function isInUse(part) {
    const selection = getSelection();
    return part.querySelector("input:focus, select:focus, :focus-visible")
      || [...part.querySelectorAll("input")].some((input) => input.value !== input.defaultValue)
      || (!selection.isCollapsed && selection.containsNode(part, true));
  }

  function replace(part, fresh) {
    const offsets = [...part.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
    part.replaceWith(fresh);
    fresh.querySelectorAll(".scroll").forEach((box, at) => { box.scrollLeft = offsets[at] ?? 0; });
  }

  async function text(path) {
    // From the origin, since fetch refuses an address that holds a password.
    const response = await fetch(location.origin + path);
    if (!response.ok) throw new Error(response.status);
    return response.text();
  }

  async function refresh() {
    if (await text("/stamp") === document.body.dataset.stamp) return false;
    const html = await text(location.pathname + location.search);
    const page = new DOMParser().parseFromString(html, "text/html");
    if (page.title !== document.title) location.reload();
    if (isInUse(document.getElementById("content"))) return true;
    for (const fresh of page.querySelectorAll("[data-live]")) {
      const part = document.getElementById(fresh.id);
      if (part && !isInUse(part) && !part.isEqualNode(fresh)) replace(part, fresh);
    }
    document.body.dataset.stamp = page.body.dataset.stamp;
    return true;
  }

  async function poll() {
    const warning = document.getElementById("offline");
    let hasChanged = false;
    try {
      hasChanged = !document.hidden && await refresh();
      warning.hidden = true;
    } catch (error) {
      warning.hidden = false;
      // Trying again would ask for the password again and again.
      if (error.message === "401") return;
    }
    setTimeout(poll, hasChanged ? REST_MS : POLL_MS);
  }

  if (document.body.dataset.stamp) setTimeout(poll, POLL_MS);
})();
