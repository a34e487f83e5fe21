// Errors with a translatable cause and remedy.

import { createElement } from "./dom.js";
import { getLanguage, hasTranslation, translate } from "./i18n.js";

const CHANNEL_ERROR_PATTERNS = {
  channel_auth: /\b40[13]\b|logged out/,
  channel_quota: /\b(402|429)\b/,
  channel_timeout: /time[d ]*out/i,
};

/** `code` selects the translation, and `parameter` fills it in. `detail` is the server's English message. */
export class PanelError extends Error {
  constructor(code, { detail = "", parameter = "" } = {}) {
    super(detail || code);
    Object.assign(this, { code, detail, parameter });
  }
}

/** Returns the error of a response in which no vision model answered, or null. */
export function getChannelError({ error, records }) {
  if (!error) return null;
  const attempt = records.flatMap((record) => record.attempts).at(-1);
  const [{ mode, prompt, region, measured }] = records;
  if (!attempt && mode === "region" && !prompt && measured.regions.length === 0) {
    return new PanelError("region_not_found", { detail: error, parameter: region });
  }
  if (!attempt) return new PanelError("no_channel", { detail: error });
  const match = Object.entries(CHANNEL_ERROR_PATTERNS).find(([, pattern]) => pattern.test(attempt.outcome));
  return new PanelError(match?.[0] ?? "channel_failed", { detail: error, parameter: attempt.channel });
}

export function createErrorElement(error) {
  const { code, detail, parameter } = error instanceof PanelError ? error : { detail: error.message };
  const useDetail = detail && getLanguage() === "en" && code !== "unauthorized";
  const message = useDetail ? detail : translate(hasTranslation(code) ? code : "unexpected_error", parameter);
  const [cause, ...remedy] = message.split("\n");
  return createElement(
    "div",
    {},
    createElement("strong", {}, cause),
    remedy.length > 0 && createElement("p", {}, remedy.join("\n")),
    detail && getLanguage() !== "en" && createElement("details", {}, createElement("summary", {}, translate("errorDetail")), detail),
  );
}
