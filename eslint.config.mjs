// @ts-check
// Lint rules for static/js. All browser and worker globals are allowed, because tsc checks which ones each script has.

import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", ".node/"] },
  js.configs.recommended,
  {
    files: ["static/**/*.js"],
    languageOptions: { globals: { ...globals.browser, ...globals.worker, ...globals.serviceworker } },
    rules: { eqeqeq: "error", "no-eval": "error", "no-var": "error", "prefer-const": "error" },
  },
];
