// Keeps the health banner current. It polls, since browsers allow a site few open streams.

const banner = /** @type {HTMLElement} */ (document.querySelector("[data-banner]"));
let shown = banner.innerHTML;

async function refresh() {
  if (document.hidden) return;
  const response = await fetch(String(banner.dataset.banner), { signal: AbortSignal.timeout(4000) }).catch(() => null);
  if (!response?.ok) return;
  const html = await response.text();
  // Unchanged text is left alone, or screen readers would announce it each time.
  if (html !== shown) banner.innerHTML = shown = html;
}

setInterval(refresh, 5000);
document.addEventListener("visibilitychange", refresh);

export {};
