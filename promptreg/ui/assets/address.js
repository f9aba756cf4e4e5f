// Streamlit makes a step in the browser's history for every change of the address, so Back would walk through
// each filter and case. Within one page, the address is replaced instead.
export default function () {
  if (history.replacesWithinPage) return;
  history.replacesWithinPage = true;
  const push = history.pushState.bind(history);
  history.pushState = (state, title, url) => {
    const isSamePage = new URL(url, location.href).pathname === location.pathname;
    return isSamePage ? history.replaceState(state, title, url) : push(state, title, url);
  };
}
