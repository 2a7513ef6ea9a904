/** Uploads to the folder that is shown: files that are chosen, or dropped on the page. */
import { confirmDialog } from "./requests.js";
import { toast } from "./toast.js";

const store = document.getElementById("store");
const fileInput = document.getElementById("chosen");
const uploading = document.getElementById("uploading");
const { api, folder, tenant } = store.dataset;
let queue = Promise.resolve();

/** Resolves to the error, or null. Uses XMLHttpRequest because fetch() reports no upload progress. */
function put(file, overwrite) {
  const path = (folder + file.name).split("/").map(encodeURIComponent).join("/");
  const request = new XMLHttpRequest();
  request.open("PUT", `${api}${path}?overwrite=${overwrite}`);
  request.setRequestHeader("X-Headrace-Tenant", tenant);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => {
    uploading.querySelector("progress").value = loaded / (total || 1);
  };
  request.send(file);
  return new Promise((resolve) => {
    request.onloadend = () =>
      resolve(request.status === 200 ? null : (request.response ?? { detail: "The upload broke off." }));
  });
}

async function upload(file) {
  uploading.querySelector("span").textContent = `Uploading ${file.name}`;
  uploading.hidden = false;
  let error = await put(file, false);
  const exists = error?.code === "file_exists";
  const replaces = exists && (await confirmDialog(`Replace ${file.name}? The file that is there now is lost.`, "Replace", true));
  if (replaces) error = await put(file, true);
  uploading.hidden = true;
  if (!error) toast(`Uploaded ${file.name}.`);
  else if (replaces || !exists) toast(`${file.name}: ${error.detail}`, "danger");
}

function uploadAll(files) {
  for (const file of files) queue = queue.then(() => upload(file));
  queue = queue.then(() => htmx.ajax("GET", location.href, { target: "#listing", select: "#listing", swap: "outerHTML" }));
}

document.getElementById("upload").addEventListener("click", () => fileInput.click());
fileInput.addEventListener("change", () => {
  uploadAll([...fileInput.files]);
  fileInput.value = "";
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    store.classList.toggle("dropping", type === "dragover");
    if (type === "drop") uploadAll([...event.dataTransfer.files]);
  });
}
addEventListener("beforeunload", (event) => uploading.hidden || event.preventDefault());
