// Each filter takes the data of the first and the second model's card.
const FILTERS = {
  all: () => true,
  right: first => first.outcome === "right",
  wrong: first => first.outcome === "wrong",
  secondRight: (_, second) => second.outcome === "right",
  secondWrong: (_, second) => second.outcome === "wrong",
  lower: (first, second) => Number(first.score) < Number(second.score),
  secondLower: (first, second) => Number(second.score) < Number(first.score),
  differ: (first, second) => first.answer !== second.answer,
};

function cardOf(example, model) {
  return [...example.children].find(card => card.dataset.model === model)?.dataset ?? {};
}

function showModels(section, models) {
  for (const part of section.querySelectorAll("[data-model]")) {
    const side = models.indexOf(part.dataset.model);
    part.toggleAttribute("hidden", side < 0);
    part.classList.toggle("side0", side === 0);
    part.classList.toggle("side1", side === 1);
  }
  for (const option of section.querySelectorAll("option[data-text]")) {
    option.textContent = option.dataset.text.replace("{first}", models[0]).replace("{second}", models[1]);
  }
}

function showExamples(section, models) {
  const examples = [...section.querySelectorAll(".example")];
  const filter = section.querySelector(".filter");
  for (const example of examples) {
    example.hidden = !FILTERS[filter?.value ?? "all"](...models.map(model => cardOf(example, model)));
  }

  let count = "";
  if (filter && filter.value !== "all") {
    const shown = examples.filter(example => !example.hidden).length;
    count = `In ${shown || "none"} of these ${examples.length} examples, ${filter.selectedOptions[0].textContent}.`;
  }
  section.querySelector(".count").textContent = count;

  const order = section.querySelector(".order");
  if (order) {
    const score = example => cardOf(example, models[0]).score ?? 0;
    examples.sort((one, other) => order.value * (score(one) - score(other)));
    section.querySelector(".gallery").append(...examples);
  }
}

for (const section of document.querySelectorAll("section")) {
  const sides = [...section.querySelectorAll(".side")];
  let models = sides.length ? sides.map(side => side.value) : [section.querySelector("figure").dataset.model];
  const update = () => {
    if (sides.length) {
      // Choosing the model that the other side has swaps the two.
      models = sides[0].value === sides[1].value ? models.reverse() : sides.map(side => side.value);
      sides.forEach((side, place) => (side.value = models[place]));
    }
    showModels(section, models);
    showExamples(section, models);
  };
  section.addEventListener("change", update);
  update();
}

function showWord(event) {
  if (!event.target.matches("button.word")) return;
  const card = event.target.closest("figure");
  const words = [...card.querySelectorAll("button.word")];
  for (const word of words) word.setAttribute("aria-pressed", word === event.target);
  for (const part of card.querySelectorAll("[data-panel]")) {
    part.toggleAttribute("hidden", words[part.dataset.panel] !== event.target);
  }
}
for (const kind of ["mouseover", "focusin"]) document.addEventListener(kind, showWord);
