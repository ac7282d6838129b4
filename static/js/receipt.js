// @ts-check
// Polls the delivery's progress, with exponential backoff, until its state is final.

const progress = /** @type {HTMLElement} */ (document.getElementById("progress"));
let renderedHtml = "";

for (let delayMs = 300; progress.querySelector("[data-open]"); delayMs = Math.min(delayMs * 1.3, 10_000)) {
  await new Promise((resolve) => setTimeout(resolve, delayMs));
  const response = await fetch(progress.dataset.source ?? "").catch(() => null);
  const html = response?.ok ? await response.text().catch(() => renderedHtml) : renderedHtml;
  // Update the live region only on a change, because a screen reader announces every write.
  if (html !== renderedHtml) progress.innerHTML = renderedHtml = html;
}

export {};
