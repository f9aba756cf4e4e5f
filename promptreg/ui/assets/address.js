// Streamlit makes a step in the browser's history for every change of the address, so Back would walk through
// each filter and case. Within one page, the address is replaced instead.
const LEAVING_MS = 1000;

export default function () {
  if (history.replacesWithinPage) return;
  history.replacesWithinPage = true;
  const push = history.pushState.bind(history);
  let cleared = null;
  history.pushState = (state, title, url) => {
    const target = new URL(url, location.href);
    if (target.pathname === location.pathname) {
      cleared = target.search ? null : (cleared ?? { href: location.href, at: performance.now() });
      return history.replaceState(state, title, url);
    }
    // On the way to another page, Streamlit first clears this one's view from the address.
    if (cleared && performance.now() - cleared.at < LEAVING_MS) history.replaceState(state, title, cleared.href);
    cleared = null;
    push(state, title, url);
  };
}
