// The dashboard's script is not built, so there is no package of shared rules. Undefined names are for tsc to find.
const rules = [
  "array-callback-return", "curly", "eqeqeq", "no-constant-condition", "no-dupe-else-if", "no-empty", "no-eval", "no-fallthrough",
  "no-implied-eval", "no-self-assign", "no-self-compare", "no-shadow", "no-unreachable", "no-unsafe-optional-chaining",
  "no-unused-expressions", "no-unused-vars", "no-useless-assignment", "no-var", "prefer-const",
];

export default [{ files: ["**/*.js"], rules: Object.fromEntries(rules.map((rule) => [rule, "error"])) }];
