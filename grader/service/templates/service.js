"use strict";
// Sends forms to the API, and follows an upload until it is graded.

for (const form of document.querySelectorAll("form[data-api]")) {
  const problem = form.querySelector("[role=alert]");
  const button = form.querySelector("button");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    button.disabled = problem.hidden = true;
    try {
      const request = { method: "POST", headers: { "X-Qgrade-Page": "1" }, body: new FormData(form) };
      const response = await fetch(form.dataset.api, request);
      const answer = await response.json();
      if (!response.ok) throw new Error(answer.detail);
      location.assign(`/uploads/${answer.id}`);
    } catch (error) {
      problem.textContent = error.message;
      problem.hidden = false;
    }
    button.disabled = false;
  });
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
