"use strict";
// Sends forms to the API, and follows an upload until it is graded.

const OWN_PAGE = { "X-Qgrade-Page": "1" };

// Runs `send` in place of the form's own submission, and shows what it throws.
function onSubmit(form, send) {
  const problem = form.querySelector("[role=alert]");
  const buttons = form.querySelectorAll("button");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    problem.hidden = true;
    buttons.forEach((button) => (button.disabled = true));
    try {
      await send(event.submitter);
    } catch (error) {
      problem.textContent = error.message;
      problem.hidden = false;
      problem.scrollIntoView({ block: "nearest" });
    }
    buttons.forEach((button) => (button.disabled = false));
  });
}

for (const form of document.querySelectorAll("form[data-api]")) {
  onSubmit(form, async () => {
    const request = { method: "POST", headers: OWN_PAGE, body: new FormData(form) };
    const response = await fetch(form.dataset.api, request);
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.detail);
    location.assign(`/uploads/${answer.id}`);
  });
  form.elements.gradebook?.addEventListener("change", () => offerColumns(form.elements));
}

// A gradebook that cannot be read offers none, and says why when the form is sent.
async function offerColumns({ gradebook, column }) {
  const body = new FormData();
  body.append("gradebook", gradebook.files[0]);
  const response = await fetch("/api/columns", { method: "POST", headers: OWN_PAGE, body });
  const titles = response.ok ? await response.json() : [];
  column.replaceChildren(column.options[0], ...titles.map((title) => new Option(title, title)));
  column.closest("label").hidden = !titles.length;
}

function valueOf(input) {
  if (input.type === "checkbox") return input.checked;
  if (input.value.trim() === "") return null;
  if (input.name === "ids") return input.value.split(/[\s,;]+/).filter(Boolean);
  return input.type === "number" ? input.valueAsNumber : input.value;
}

// Only the fields that were changed are sent, each with what it held, so that the service can
// keep another person's changes to the others, and notice theirs to the same.
for (const form of document.querySelectorAll("form[data-edit]")) {
  const stored = JSON.parse(form.dataset.seen);
  const inputs = [...form.querySelectorAll("[name]")];
  const state = (input) => JSON.stringify(valueOf(input));
  const shown = new Map(inputs.map((input) => [input, state(input)]));
  const changed = () => inputs.filter((input) => state(input) !== shown.get(input));
  const each = (value) => Object.fromEntries(changed().map((input) => [input.name, value(input)]));

  function conflict(now) {
    Object.assign(stored, now);
    const lines = Object.entries(now).map(([name, value]) => {
      const input = form.elements[name];
      shown.set(input, JSON.stringify(value));
      return `${input.labels[0].firstChild.textContent.trim()}: ${value ?? "(empty)"}`;
    });
    const advice = "Yours is still in the form. Save again to replace theirs.";
    return new Error(["Not saved, since someone else has just entered:", ...lines, advice].join("\n"));
  }

  onSubmit(form, async (button) => {
    const seen = each((input) => stored[input.name] ?? null);
    const edit = { set: each(valueOf), seen, work: form.dataset.work };
    edit.confirm = form.querySelector("#confirm")?.checked ?? false;
    const headers = { ...OWN_PAGE, "Content-Type": "application/json" };
    const body = JSON.stringify(edit);
    const response = await fetch(form.dataset.edit, { method: "PATCH", headers, body });
    if (!response.ok) {
      const answer = await response.json();
      throw answer.now ? conflict(answer.now) : new Error(answer.detail);
    }
    inputs.forEach((input) => shown.set(input, state(input)));
    if (button?.dataset.then) return location.assign(button.dataset.then);
    sessionStorage.saved = form.id;
    location.reload();
  });
  addEventListener("beforeunload", (event) => changed().length && event.preventDefault());
  if (sessionStorage.saved === form.id) {
    sessionStorage.removeItem("saved");
    form.querySelector(".saved").hidden = false;
  }
}

async function follow(panel) {
  try {
    const response = await fetch(panel.dataset.follow);
    const upload = await response.json();
    if (!["queued", "grading"].includes(upload.state)) return location.reload();
    if (upload.stage && upload.total > 1) {
      Object.assign(panel.querySelector("progress"), { max: upload.total, value: upload.done });
    }
    const count = upload.total > 1 ? `: ${upload.done} of ${upload.total}` : "";
    panel.querySelector("p").textContent = upload.stage ? upload.stage + count : "Waiting in the queue";
  } catch {
    panel.querySelector("p").textContent = "The service does not answer. Trying again.";
  }
  setTimeout(follow, 500, panel);
}

document.querySelectorAll("[data-follow]").forEach(follow);
