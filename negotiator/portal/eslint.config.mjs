// What ESLint checks in the portal's pages: its rules that find mistakes, and none of style.
const rules = `array-callback-return for-direction no-compare-neg-zero no-cond-assign no-const-assign no-constant-binary-expression
  no-constant-condition no-dupe-args no-dupe-else-if no-dupe-keys no-duplicate-case no-duplicate-imports no-empty no-fallthrough
  no-func-assign no-global-assign no-import-assign no-invalid-regexp no-redeclare no-self-assign no-self-compare no-sparse-arrays
  no-undef no-unexpected-multiline no-unreachable no-unsafe-finally no-unsafe-negation no-unsafe-optional-chaining no-unused-vars
  no-useless-backreference use-isnan valid-typeof`;
const browser = `AbortSignal CustomEvent Event FormData SVGElement TextDecoder TextEncoder URL addEventListener clearTimeout crypto
  dispatchEvent document fetch history localStorage location performance scrollTo sessionStorage setTimeout`;

const each = (names, value) => Object.fromEntries(names.split(/\s+/).map(name => [name, value]));

export default [{files: ['assets/*.js'], languageOptions: {globals: each(browser, 'readonly')}, rules: each(rules, 'error')}];
