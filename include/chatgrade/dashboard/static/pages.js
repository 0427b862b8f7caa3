// What every page shares. The pages work without it, except for the chart and the keys.

// Inside Airflow's frame, follow Airflow's theme. This runs before the first paint.
if (parent !== window) {
  const airflow = parent.document.documentElement;
  const follow = () => {
    document.documentElement.dataset.theme = airflow.classList.contains("dark") ? "dark" : "light";
    dispatchEvent(new Event("themechange"));
  };
  const watcher = new MutationObserver(follow);
  watcher.observe(airflow, { attributeFilter: ["class"] });
  addEventListener("pagehide", () => watcher.disconnect());
  follow();
}

addEventListener("DOMContentLoaded", () => {
  for (const form of document.querySelectorAll("[data-submit-on-change]")) {
    const apply = () => {
      const chosen = [...new FormData(form)].filter(([, value]) => value);
      location.search = new URLSearchParams(chosen);
    };
    // A date that is being typed changes with every key, so it waits for Enter or for the focus to leave.
    let typing = false;
    form.addEventListener("pointerdown", () => (typing = false));
    form.addEventListener("keydown", (event) => {
      typing = event.target.type === "date";
      if (typing && event.key === "Enter") apply();
    });
    form.addEventListener("change", () => typing || apply());
    form.addEventListener("focusout", ({ target }) => {
      if (target.type === "date" && target.value !== target.defaultValue) apply();
    });
  }

  // A link to one of Airflow's own pages goes through its router, so that Airflow does not open inside its own frame.
  for (const link of parent === window ? [] : document.querySelectorAll("[data-airflow]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      parent.history.pushState(null, "", link.href);
      parent.dispatchEvent(new PopStateEvent("popstate"));
    });
  }

  // Pointing at a verdict leaves only its own quotes marked.
  const single = (skill) => {
    for (const mark of document.querySelectorAll("mark")) {
      mark.classList.toggle("dimmed", Boolean(skill) && !mark.dataset.skills.split(" ").includes(skill));
    }
  };
  for (const verdict of document.querySelectorAll(".verdict")) {
    for (const name of ["pointerenter", "focusin"]) verdict.addEventListener(name, () => single(verdict.dataset.skill));
    for (const name of ["pointerleave", "focusout"]) verdict.addEventListener(name, () => single(null));
  }
});
