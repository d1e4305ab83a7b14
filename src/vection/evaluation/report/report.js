const viewer = document.getElementById("samples");
const chooser = document.getElementById("chooser");
const order = document.getElementById("order");
const worstFirst = [...viewer.children];
let samples = worstFirst;
let current = 0;
let only = 0; // The number of the one picture to show, or 0 for all.

function show(index) {
  current = chooser.selectedIndex = Math.max(0, Math.min(samples.length - 1, index));
  samples.forEach((sample, i) => (sample.hidden = i !== current));
  const figures = [...samples[current].querySelectorAll("figure")];
  if (only > figures.length) only = 0;
  figures.forEach((figure, i) => (figure.hidden = only > 0 && only !== i + 1));
  viewer.classList.toggle("single", only > 0);
}

// Orders the samples by their error, or by how much they lose against the chosen baseline.
function sort() {
  const loss = (sample) => JSON.parse(sample.dataset.losses)[order.value] ?? -Number.MAX_VALUE;
  samples = order.value ? [...worstFirst].sort((a, b) => loss(b) - loss(a)) : worstFirst;
  const names = samples.map((sample, i) => `${i + 1}. ${sample.querySelector("h3").textContent}`);
  chooser.replaceChildren(...names.map((name) => new Option(name)));
  show(0);
}

order.onchange = sort;
chooser.onchange = () => show(chooser.selectedIndex);
document.getElementById("previous").onclick = () => show(current - 1);
document.getElementById("next").onclick = () => show(current + 1);
document.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const moves = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: samples.length - 1 };
  if (/^\d$/.test(event.key)) only = Number(event.key);
  else if (!(event.key in moves)) return;
  event.preventDefault();
  show(moves[event.key] ?? current);
  viewer.scrollIntoView({ block: "nearest" });
};
sort();
