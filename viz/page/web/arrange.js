// How the window is shared between the circuit, the card and the inputs. It is settled once for
// each size of window, so that nothing moves from one step or view to the next.

const AROUND_STAGE = 78; // the page's margins, the gaps and the row of buttons, in pixels
const INPUT_ROW = 31;

// What the tallest cards of this view need at the present width.
function cardHeight() {
  const length = (step) => JSON.stringify([step.lines, step.sentences]).length;
  const { steps } = visit.view;
  const worked = steps.filter((step) => step.kind !== "inputs");
  const longest = worked.sort((a, b) => length(b) - length(a)).slice(0, 4);
  const trial = byId("card").appendChild(html("div", { class: "pane", style: "flex: none" }));
  const heights = [...longest, steps.find((step) => !isForward(step))].map((step) => {
    trial.replaceChildren(...card(step), ...guide(step));
    return trial.getBoundingClientRect().height;
  });
  trial.remove();
  return Math.max(...heights, PAGE.views.length > 1 ? 150 : 0) + 42;
}

// The card goes beside the circuit or below it, whichever leaves the circuit larger.
function arrange() {
  const [width, height] = PAGE.views[0].size;
  const set = (name, pixels) => main.style.setProperty(name, `${Math.round(pixels)}px`);
  const across = main.clientWidth - 42;
  const down = innerHeight - main.firstElementChild.offsetHeight - AROUND_STAGE;
  const side = Math.min(Math.max(0.33 * innerWidth, 400), 640);
  const inputsNeed = PAGE.live ? 30 + INPUT_ROW * Math.min(Math.max(inputs.all.length, 4), 8) : 0;

  main.classList.remove("beside");
  const wanted = cardHeight();
  const needed = Math.min(wanted, 0.42 * down);
  const below = Math.min(across / width, (down - needed - 20) / height, 1.15);
  const beside = Math.min((across - side) / width, down / height);
  const sideways = innerWidth >= 1000 && beside >= below;
  main.classList.toggle("beside", sideways);
  set("--side", side);
  const spare = down - 20 - height * Math.min(across / width, 1.15);
  const card = sideways
    ? Math.min(Math.max(cardHeight(), 0.5 * down), down - 140)
    : Math.max(needed, Math.min(spare, Math.max(wanted, inputsNeed, 200)));
  set("--card-height", card);
  const tallest = Math.max(...PAGE.views.map((view) => view.size[1])) * LARGEST;
  set(
    "--natural-height",
    innerHeight - down + 20 + (sideways ? Math.max(tallest, card + inputsNeed) : tallest + card),
  );
  set("--stage-height", Math.min(Math.max(tallest / LARGEST + 56, 170), 0.48 * down));
}
