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

// Leaving a page drops the files that it is still sending, and Streamlit does not warn of that.
document.addEventListener(
  "click",
  (event) => {
    const isSending = document.querySelector('[data-testid="stFileChipIconSpinner"]');
    const isLeaving = !event.defaultPrevented && event.target.closest('[data-testid="stPageLink"]');
    if (isSending && isLeaving && !confirm("Files are still being uploaded. Leave this page and drop them?")) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  true,
);

// After Back or Forward, only a link leads to another page. Streamlit would take a late answer for the page just left
// as a new visit to it, which puts a false step into the history and drops the steps ahead.
{
  let isRetracing = false;
  const pushState = history.pushState.bind(history);
  addEventListener("popstate", () => (isRetracing = true));
  document.addEventListener(
    "click",
    (event) => {
      if (!event.defaultPrevented && event.target.closest('[data-testid="stPageLink"]')) isRetracing = false;
    },
    true,
  );
  history.pushState = (state, title, url) => {
    const isSamePage = new URL(url, location.href).pathname === location.pathname;
    if (isSamePage || !isRetracing) pushState(state, title, url);
  };
}
