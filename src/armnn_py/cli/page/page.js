const layers = JSON.parse(document.getElementById("layers").textContent);
const entries = Object.entries(layers).flatMap(([side, rows]) => {
  const nodes = document.querySelectorAll(`#${side} .node`);
  return rows.map((row, index) => ({ side, row, node: nodes[index] }));
});

function reveal(side, shown) {
  shown.find((entry) => entry.side === side)?.node.scrollIntoView({ block: "center", inline: "center" });
}

function describe(row) {
  const facts = {
    type: row.type,
    name: row.name,
    backend: row.unsupported ? "unsupported" : row.backend,
    why: row.reason,
    kernels: row.kernels.join("\n"),
    "stands for": row.sources.length > 1 && row.sources.join("\n"),
    inputs: row.inputs.join("\n"),
    outputs: row.outputs.join("\n"),
    parameters: row.parameters && row.parameters.toLocaleString("en"),
    MACs: row.macs && row.macs.toLocaleString("en"),
  };
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  const pairs = [...Object.entries(facts), ...Object.entries(row.fields)].filter(([, value]) => value);
  const children = pairs.flatMap(([term, value]) => [element("dt", term), element("dd", value)]);
  document.getElementById("details").replaceChildren(...children);
}

function select(chosen) {
  const sources = new Set(chosen.row.sources);
  const related = entries.filter(({ side, row }) => side !== chosen.side && row.sources.some((s) => sources.has(s)));
  for (const entry of entries) entry.node.classList.toggle("selected", entry === chosen || related.includes(entry));
  reveal(chosen.side === "before" ? "after" : "before", related);
  describe(chosen.row);
}

function search(text) {
  const matches = ({ row }) =>
    [row.type, row.name, row.backend ?? "", ...row.sources].some((field) => field.toLowerCase().includes(text));
  const found = entries.filter(matches);
  for (const entry of entries) entry.node.classList.toggle("dimmed", !matches(entry));
  document.getElementById("matches").textContent = text ? `${found.length} found` : "";
  if (text) Object.keys(layers).forEach((side) => reveal(side, found));
}

for (const entry of entries) {
  entry.node.addEventListener("click", () => select(entry));
  entry.node.addEventListener("keydown", (event) => event.key === "Enter" && select(entry));
}
document.getElementById("search").addEventListener("input", (event) => search(event.target.value.toLowerCase()));
Object.keys(layers).forEach((side) => reveal(side, entries));
