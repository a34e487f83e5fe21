for (const view of document.querySelectorAll(".view")) {
  const images = view.querySelector(".images");
  images.addEventListener("input", ({ target }) => images.style.setProperty("--split", `${target.value}%`));

  // Pointing at a change highlights its list item and its markers.
  const highlightChange = ({ target }) => {
    const number = target.closest("[data-number]")?.dataset.number;
    for (const element of view.querySelectorAll("[data-number]")) {
      element.classList.toggle("active", element.dataset.number === number);
    }
  };
  view.addEventListener("pointerover", highlightChange);
  view.addEventListener("focusin", highlightChange);

  for (const item of view.querySelectorAll("li")) {
    const scrollToMarker = () =>
      view.querySelector(`mark[data-number="${item.dataset.number}"]`)?.scrollIntoView({ block: "center", behavior: "smooth" });
    item.addEventListener("click", scrollToMarker);
    item.addEventListener("keydown", ({ key }) => key === "Enter" && scrollToMarker());
  }
}
