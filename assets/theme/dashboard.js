// What the dashboard needs of the browser and Streamlit does not offer. The shell runs this once in each tab.

// The second click of a double click is dropped. It could land on another button that has just taken the place.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail > 1 && event.target.closest('[class*="st-key-single-click-"], [data-testid="stPageLink"]')) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  true,
);

// Streamlit gives a link to the front page no path, so copying it or opening it in a new tab would lead to this page.
document.addEventListener("pointerdown", (event) => {
  const link = event.target.closest('[data-testid="stPageLink"] a:is([href=""], [href^="?"])');
  link?.setAttribute("href", `./${link.getAttribute("href")}`);
});
