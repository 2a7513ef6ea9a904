/** The filters and API calls that the scripts of a list of runs share. */
export const runCount = (count) => `${count.toLocaleString("en")} run${count === 1 ? "" : "s"}`;

export function filters() {
  const { cursor, ...params } = Object.fromEntries(new URLSearchParams(location.search));
  return params;
}

export async function callApi(path, request, headers = {}) {
  const { tenant, solution } = document.body.dataset;
  const url = `/api/v1/solutions/${solution}${document.getElementById("runs").dataset.of}${path}`;
  const response = await fetch(url, { ...request, headers: { "x-headrace-tenant": tenant, ...headers } }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.detail);
  return body;
}
