// A worksheet: each exercise, with a quiz on it if the file holds the answers.

for (const exercise of DATA.exercises) {
  const article = byId("exercise").content.firstElementChild.cloneNode(true);
  const part = (selector) => article.querySelector(selector);
  byId("exercises").append(article);
  part("h2").textContent = exercise.heading;
  part(".formula").textContent = exercise.formula;
  part(".task").textContent = exercise.task;
  const circuit = part(".circuit");
  const mounted = mount(circuit, exercise.svg);
  article.style.setProperty("--width", `${mounted.picture.getAttribute("width")}px`);
  if (!exercise.quiz) {
    part(".checking").remove();
    continue;
  }
  new Quiz(mounted, exercise.quiz, part(".verdict"), part(".score"));
  const key = html("div", { class: "circuit key", hidden: "" });
  mount(key, exercise.key);
  circuit.after(key);
  part("button").onclick = ({ target }) => {
    [circuit.hidden, key.hidden] = [key.hidden, circuit.hidden];
    target.setAttribute("aria-pressed", circuit.hidden);
  };
}
