// Runs beside the report, which is in frames of several widths, and prints what it measured.
function measure(frame) {
  const page = frame.contentDocument;
  const all = (selector, root = page) => [...root.querySelectorAll(selector)];
  all("details").forEach((details) => (details.open = true));
  const clashes = [];
  for (const svg of all("svg")) {
    const outer = svg.getBoundingClientRect();
    const texts = all("text", svg).map((text) => [text, text.getBoundingClientRect()]);
    const slanted = (text) => /rotate\(-40/.test(text.getAttribute("transform"));
    texts.forEach(([text, a], index) => {
      const margin = Math.min(a.left - outer.left, outer.right - a.right, a.top - outer.top);
      if (margin < -2) clashes.push(`${text.textContent} is cut off`);
      for (const [other, b] of texts.slice(0, index)) {
        const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
        const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
        // A box is taller than its letters, and a slanted label's box is mostly empty.
        if (across > 0 && down > 2 && !(slanted(text) && slanted(other)))
          clashes.push(`${text.textContent} overlaps ${other.textContent}`);
      }
    });
  }
  return {
    clashes,
    title: page.title,
    headings: all("h2").map((heading) => heading.textContent),
    names: all("bdi").map((name) => name.textContent),
    labels: all("svg text").map((text) => text.textContent),
    captions: all("figure").map((figure) => figure.querySelector("figcaption").textContent),
    foreign: all("b, script, img, link, iframe, [src], [href]").length,
    requests: frame.contentWindow.performance.getEntriesByType("resource").length,
    overflow: Math.max(...all("html, .scroll").map((box) => box.scrollWidth - box.clientWidth)),
  };
}

addEventListener("load", () => {
  const results = [...document.querySelectorAll("iframe")].map(measure);
  document.body.textContent = JSON.stringify(results);
});
