/** What the parts of a list of runs share: its filters, and the API's calls for that list. */
export const runs = (count) => `${count.toLocaleString("en")} run${count === 1 ? "" : "s"}`;

export function filters() {
  const { cursor, ...given } = Object.fromEntries(new URLSearchParams(location.search));
  return given;
}

export async function callApi(path, request, headers = {}) {
  const { tenant, solution } = document.body.dataset;
  const url = `/api/v1/solutions/${solution}${document.getElementById("runs").dataset.of}${path}`;
  const response = await fetch(url, { ...request, headers: { "x-headrace-tenant": tenant, ...headers } }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}
