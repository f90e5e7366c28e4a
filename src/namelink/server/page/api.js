// Requests to the service, with the progress indicator and the error banner.
import { addListener, formatCount, getById } from "./dom.js";
import { state } from "./state.js";

const SLOW_NOTICE_DELAY_MS = 8000;

class TransientError extends Error {} // the request may succeed if retried

async function sendRequest(path, options) {
  const response = await fetch(path, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new TransientError(
      "The service is unreachable. Check that it is running, then try again.",
    );
  });
  if (response.ok) return response;
  const errorBody = await response.json().catch(() => ({}));
  const message = errorBody.detail ?? `The service returned HTTP status ${response.status}.`;
  throw response.status === 429 || response.status >= 500
    ? new TransientError(message)
    : new Error(message);
}

export const getJson = async (path, query = {}, signal = null) =>
  (await sendRequest(`${path}?${new URLSearchParams(query)}`, { signal })).json();

export const postJson = (path, body, signal) =>
  sendRequest(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal,
  });

export function uploadFile(path, file, signal, body = file) {
  // Check the size first, because a browser may report a rejected upload as a network error.
  const maxBytes = state.service.limits.request_bytes;
  if (file.size > maxBytes) {
    throw new Error(`${file.name} exceeds the limit of ${formatCount(maxBytes, "byte")}.`);
  }
  return sendRequest(path, { method: "POST", body, signal });
}

export function showError(message, onRetry = null) {
  getById("complaint").textContent = message;
  Object.assign(getById("retry"), { onclick: onRetry, hidden: !onRetry });
  getById("error").hidden = false;
}

const activeControllers = new Set();
let foregroundController = null;

function updateProgress() {
  document.body.classList.toggle("busy", activeControllers.size > 0);
  getById("waiting").hidden = ![...activeControllers].some((controller) => controller.isSlow);
}

// Runs `task(signal)` concurrently with other tasks, and shows its progress and errors.
export async function runTask(task, controller = new AbortController()) {
  const timerId = setTimeout(() => {
    controller.isSlow = true;
    updateProgress();
  }, SLOW_NOTICE_DELAY_MS);
  activeControllers.add(controller);
  updateProgress();
  getById("error").hidden = true;
  try {
    if (!state.service) {
      state.service = await getJson("health", {}, controller.signal);
      dispatchEvent(new Event("connected"));
    }
    await task(controller.signal);
  } catch (error) {
    const retryTask = () =>
      (controller === foregroundController ? runForegroundTask : runTask)(task);
    if (!controller.signal.aborted)
      showError(error.message, error instanceof TransientError && retryTask);
  } finally {
    clearTimeout(timerId);
    activeControllers.delete(controller);
    updateProgress();
  }
}

// Like runTask, but aborts the previous foreground task, so that no stale response is rendered.
export function runForegroundTask(task) {
  foregroundController?.abort();
  foregroundController = new AbortController();
  return runTask(task, foregroundController);
}

addListener("cancel", "click", () => activeControllers.forEach((controller) => controller.abort()));
addListener("dismiss", "click", () => (getById("error").hidden = true));
